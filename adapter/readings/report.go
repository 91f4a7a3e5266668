package readings

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"example.com/queue-metrics-adapter/adapter/config"
	"example.com/queue-metrics-adapter/providers/fault"
)

// Report is what one replica knows, for status, doctor and monitoring.
type Report struct {
	Pod string    `json:"pod,omitempty"`
	At  time.Time `json:"at"`
	// Configured is false until the first configuration has been read.
	Configured bool          `json:"configured"`
	Metrics    []MetricState `json:"metrics"`
	// Sources and Problems concern everyone, and are left out of a namespace's report.
	Sources  []SourceState    `json:"sources,omitempty"`
	Problems []config.Problem `json:"problems,omitempty"`
}

// MetricState is one entry, read with no selector. It has a Value or a Reason.
type MetricState struct {
	Name       string   `json:"name"`
	File       string   `json:"file"`
	Line       int      `json:"line"`
	Namespaces []string `json:"namespaces"`
	Source     string   `json:"source,omitempty"`
	// Reads says what it reads, such as `queue "orders"`; only the first few of many.
	Reads []string `json:"reads,omitempty"`

	Value   *resource.Quantity `json:"value,omitempty"`
	At      time.Time          `json:"at,omitzero"`
	Reason  fault.Reason       `json:"reason,omitempty"`
	Message string             `json:"message,omitempty"`
	// NeverSeen names the queues, or the pattern, that count as 0 without ever having been found.
	NeverSeen []string `json:"neverSeen,omitempty"`
}

// SourceState is the health of a source that metrics use.
type SourceState struct {
	Name string `json:"name"`
	File string `json:"file"`
	Kind string `json:"kind"`
	// Queues counts the queues and patterns that have been tried.
	Queues int `json:"queues"`
	// Failing has an item for each reason why some of them failed their last read. Queues that
	// don't exist are left out: whether that is a failure is up to each metric.
	Failing []Failure `json:"failing,omitempty"`
	// Shortfall is set while the request budget can't meet the intervals.
	Shortfall *fault.Error `json:"shortfall,omitempty"`
}

// Failure is the longest-lasting of a source's failures for one reason.
type Failure struct {
	fault.Error
	Since  time.Time `json:"since"`
	Queues int       `json:"queues"`
}

// Report describes the metrics that a namespace may read, or with "" everything.
func (s *Store) Report(namespace string) Report {
	current := s.current.Load()
	report := Report{Pod: s.pod, At: time.Now(), Configured: current != nil, Metrics: []MetricState{}}
	if current == nil {
		return report
	}
	for _, metric := range current.config.Metrics {
		if namespace == "" {
			report.Metrics = append(report.Metrics, s.state(current, metric, metric.Invalid))
		} else if meant, problem := current.config.Lookup(namespace, metric.Name); meant == metric {
			state := s.state(current, metric, problem)
			state.Namespaces = []string{namespace}
			report.Metrics = append(report.Metrics, state)
		}
	}
	if namespace == "" {
		report.Problems = current.config.Problems
		for _, source := range current.config.Sources {
			if board := current.boards[source]; board != nil {
				report.Sources = append(report.Sources, board.state(source))
			}
		}
	}
	return report
}

func (s *Store) state(current *snapshot, metric *config.Metric, problem *config.Problem) MetricState {
	state := MetricState{Name: metric.Name, File: metric.File, Line: metric.Line, Namespaces: metric.Namespaces}
	if metric.Source != nil {
		state.Source, state.NeverSeen = metric.Source.Name, current.boards[metric.Source].neverSeen(metric)
	}
	for i, target := range metric.Query.Targets {
		if i == 5 {
			state.Reads = append(state.Reads, "…")
			break
		}
		state.Reads = append(state.Reads, target.String())
	}
	if reading, err := s.read(current, metric, problem, nil); err != nil {
		state.Reason, state.Message = err.Reason, err.Message
	} else {
		state.Value, state.At = &reading.Value, reading.At
	}
	return state
}

func (b *Board) neverSeen(metric *config.Metric) []string {
	b.mu.RLock()
	defer b.mu.RUnlock()
	var names []string
	for _, target := range metric.Query.Targets {
		if q := b.queues[target]; q != nil && !q.everSeen && !q.latest.at.IsZero() && (q.verdict == nil || q.missing() && metric.AllowMissing) {
			names = append(names, target.Name)
		}
		if p := b.patterns[target]; p != nil && !p.everMatched && !p.listedAt.IsZero() && metric.AllowMissing {
			names = append(names, target.Pattern)
		}
	}
	return names
}

func (b *Board) state(source *config.Source) SourceState {
	b.mu.RLock()
	defer b.mu.RUnlock()
	state := SourceState{Name: source.Name, File: source.File, Kind: source.Kind, Queues: len(b.queues) + len(b.patterns), Shortfall: b.shortfall}
	count := func(t trouble) {
		if t.err == nil || t.err.Reason == fault.QueueNotFound {
			return
		}
		i := slices.IndexFunc(state.Failing, func(f Failure) bool { return f.Reason == t.err.Reason })
		if i < 0 {
			i, state.Failing = len(state.Failing), append(state.Failing, Failure{})
		}
		failure := &state.Failing[i]
		if failure.Queues++; failure.Queues == 1 || t.since.Before(failure.Since) {
			failure.Error, failure.Since = *t.err, t.since
		}
	}
	for _, q := range b.queues {
		count(q.trouble)
	}
	for _, p := range b.patterns {
		count(p.trouble)
	}
	slices.SortFunc(state.Failing, func(a, b Failure) int { return a.Since.Compare(b.Since) })
	return state
}

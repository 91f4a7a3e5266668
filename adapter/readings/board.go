package readings

import (
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	"example.com/queue-metrics-adapter/providers"
	"example.com/queue-metrics-adapter/providers/fault"
)

// Board holds what is known of one source's queues. The poller writes it, and the store reads it.
type Board struct {
	mu       sync.RWMutex
	queues   map[providers.Target]*queue
	patterns map[providers.Target]*pattern
	// pause and shortfall explain readings that are late without having failed.
	pause, shortfall *fault.Error
	pausedUntil      time.Time
}

// NewBoard returns a board on which nothing has been read.
func NewBoard() *Board {
	return &Board{queues: map[providers.Target]*queue{}, patterns: map[providers.Target]*pattern{}}
}

// trouble is the latest of an unbroken run of failures.
type trouble struct {
	err   *fault.Error
	since time.Time
}

func (t *trouble) note(err *fault.Error) {
	if t.err == nil {
		t.since = time.Now()
	}
	t.err = err
}

type sample struct {
	counts providers.Counts
	at     time.Time
}

type queue struct {
	// latest is the broker's last answer. With a verdict it has no counts.
	latest  sample
	verdict *fault.Error
	// fuller is an earlier answer, kept while it has a count that latest lacks.
	fuller *sample
	gap    *fault.Error
	trouble
	everSeen bool
}

type pattern struct {
	matcher  *regexp.Regexp
	members  map[string]*queue
	listedAt time.Time
	trouble
	everMatched bool
}

// Expect prepares the board for a pattern. It starts with the matching queues that are known to
// exist, so that a short list loses none when a pattern is edited.
func (b *Board) Expect(target providers.Target, ignoreCase bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.patterns[target] != nil {
		return
	}
	p := &pattern{matcher: target.Matcher(ignoreCase), members: map[string]*queue{}}
	for known, q := range b.queues {
		exists := !q.latest.at.IsZero() && (q.verdict == nil || q.verdict.Reason == fault.QueueDisabled)
		if exists && target.Member(known.Name) == known && p.matcher.MatchString(known.Name) {
			p.members[known.Name] = q
		}
	}
	b.patterns[target] = p
}

// Keep forgets every queue and pattern that isn't wanted.
func (b *Board) Keep(wanted func(providers.Target) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.queues, func(target providers.Target, _ *queue) bool { return !wanted(target) })
	maps.DeleteFunc(b.patterns, func(target providers.Target, _ *pattern) bool { return !wanted(target) })
}

// Members lists the queues that a pattern has found.
func (b *Board) Members(target providers.Target) []providers.Target {
	b.mu.RLock()
	defer b.mu.RUnlock()
	var members []providers.Target
	if p := b.patterns[target]; p != nil {
		members = slices.Grow(members, len(p.members))
		for name := range p.members {
			members = append(members, target.Member(name))
		}
	}
	return members
}

// Record takes a result, and reports whether it removed a queue from a pattern.
func (b *Board) Record(result providers.Result) (membersChanged bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if result.Target.Pattern == "" {
		return b.record(b.queue(result.Target), result)
	}
	if p := b.patterns[result.Target]; p != nil && result.Err != nil {
		p.note(result.Err)
	}
	return false
}

// RecordMembers takes what a list found for a pattern, and reports whether its members changed.
// Lists can be short without saying so. So a list only adds members; QueueNotFound removes them.
func (b *Board) RecordMembers(target providers.Target, at time.Time, members []providers.Result) (membersChanged bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.patterns[target]
	if p == nil {
		return false
	}
	p.listedAt, p.trouble, p.everMatched = at, trouble{}, p.everMatched || len(members)+len(p.members) > 0
	for _, member := range members {
		q := p.members[member.Target.Name]
		if q == nil {
			q = b.queue(member.Target)
			if q.missing() && member.At.Before(q.latest.at) {
				continue // deleted since its page was read
			}
			p.members[member.Target.Name], membersChanged = q, true
		}
		membersChanged = b.record(q, member) || membersChanged
	}
	return membersChanged
}

func (b *Board) queue(target providers.Target) *queue {
	q := b.queues[target]
	if q == nil {
		q = &queue{}
		b.queues[target] = q
	}
	return q
}

func (b *Board) record(q *queue, result providers.Result) (membersChanged bool) {
	switch {
	case result.Err != nil && !result.Err.Reason.Verdict():
		q.note(result.Err)
	case result.At.Before(q.latest.at):
		// Rounds overlap, and this one was overtaken.
	case result.Err != nil:
		q.note(result.Err)
		q.latest, q.fuller, q.verdict = sample{at: result.At}, nil, result.Err
		return q.missing() && b.dropMember(result.Target)
	default:
		if !result.Counts.Covers(q.latest.counts) {
			q.fuller = new(q.latest)
		} else if q.fuller != nil && result.Counts.Covers(q.fuller.counts) {
			q.fuller = nil
		}
		q.latest, q.gap, q.verdict, q.trouble = sample{result.Counts, result.At}, result.Gap, nil, trouble{}
		q.everSeen = q.everSeen || !result.Vacant
	}
	return false
}

func (b *Board) dropMember(member providers.Target) (dropped bool) {
	for target, p := range b.patterns {
		if target.Member(member.Name) == member && p.members[member.Name] != nil {
			delete(p.members, member.Name)
			dropped = true
		}
	}
	return dropped
}

func (q *queue) missing() bool {
	return q.verdict != nil && q.verdict.Reason == fault.QueueNotFound
}

// SetPause says that reads wait for the broker's throttling to end.
func (b *Board) SetPause(why *fault.Error, until time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pause, b.pausedUntil = why, until
}

// SetShortfall says that the budget can't meet the intervals, or with nil that it can.
func (b *Board) SetShortfall(why *fault.Error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.shortfall = why
}

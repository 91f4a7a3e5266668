package poller

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/klog/v2"

	"example.com/queue-metrics-adapter/adapter/config"
	"example.com/queue-metrics-adapter/adapter/readings"
	"example.com/queue-metrics-adapter/providers"
	"example.com/queue-metrics-adapter/providers/fault"
)

// source schedules the rounds of one source.
type source struct {
	poller    *Poller
	config    *config.Source
	board     *readings.Board
	connector *connector
	grid      grid
	wake      chan struct{}

	mu      sync.Mutex
	metrics []*config.Metric
	tasks   map[providers.Target]*task
	// membersChanged is set when tasks has yet to follow a pattern's loss of a member.
	membersChanged bool
	running        []*round
	// host is the broker that the board's readings are from, where the provider tells.
	host    string
	journal journal
}

func newSource(p *Poller, configured *config.Source) *source {
	s := &source{
		poller: p, config: configured, board: readings.NewBoard(), grid: newGrid(),
		wake: make(chan struct{}, 1), tasks: map[providers.Target]*task{},
	}
	s.connector = &connector{settings: configured.Settings, credentials: p.credentials, budgets: &p.budgets, reached: s.reach, turn: make(chan struct{}, 1)}
	return s
}

func (s *source) want(metrics []*config.Metric) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.metrics = metrics
	s.syncTasks()
	signal(s.wake)
}

// syncTasks makes one task for each target of a metric, and for each member of a pattern.
func (s *source) syncTasks() {
	paces := make(map[providers.Target]pace, len(s.tasks))
	var patterns []providers.Target
	for _, metric := range s.metrics {
		for _, target := range metric.Query.Targets {
			if _, seen := paces[target]; !seen && target.Pattern != "" {
				s.board.Expect(target, metric.Query.IgnoreCase)
				patterns = append(patterns, target)
			}
			paces[target] = paces[target].stricter(pace{metric.Interval, metric.MaxAge, !metric.AllowMissing})
		}
	}
	for _, pattern := range patterns {
		inherited := paces[pattern]
		inherited.mustExist = false
		for _, member := range s.board.Members(pattern) {
			paces[member] = paces[member].stricter(inherited)
		}
	}
	for target, pace := range paces {
		t := s.tasks[target]
		if t == nil {
			t = &task{target: target}
			s.tasks[target] = t
		} else if pace.interval < t.interval {
			t.due = time.Now()
		}
		t.pace = pace
	}
	maps.DeleteFunc(s.tasks, func(target providers.Target, _ *task) bool { return paces[target] == pace{} })
	s.board.Keep(func(target providers.Target) bool { return s.tasks[target] != nil })
	s.membersChanged = false
}

func (s *source) run(ctx context.Context) {
	ctx = fault.LimitStacks(klog.NewContext(ctx, klog.FromContext(ctx).WithValues("source", s.config.Name)))
	defer s.connector.close()
	var group sync.WaitGroup
	defer group.Wait()
	for ctx.Err() == nil {
		rounds, idle := s.takeDue(time.Now())
		for _, r := range rounds {
			group.Go(func() { r.run(ctx) })
		}
		select {
		case <-ctx.Done():
		case <-s.wake:
		case <-time.After(idle):
		}
	}
}

// takeDue begins a round in each free lane that has something due, and says how long it is until
// the next one.
func (s *source) takeDue(now time.Time) (rounds []*round, idle time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.membersChanged {
		s.syncTasks()
	}
	due := map[lane][]*task{}
	idle = time.Hour
	for _, t := range s.tasks {
		switch l := (lane{t.state, t.interval}); {
		case t.round != nil:
		case t.due.After(now):
			idle = min(idle, t.due.Sub(now))
		default:
			due[l] = append(due[l], t)
		}
	}
	for l, tasks := range due {
		if l.blocked(s.running, now) {
			continue
		}
		slices.SortFunc(tasks, func(a, b *task) int { return a.askedAt.Compare(b.askedAt) })
		r := &round{source: s, lane: l, began: now, tasks: tasks, turn: make(chan struct{}, 1)}
		for _, t := range tasks {
			t.round = r
		}
		rounds = append(rounds, r)
	}
	// A running round may stall, or report a task that falls due before it ends.
	if s.running = append(s.running, rounds...); len(s.running) > 0 {
		idle = min(idle, stall/2)
	}
	return rounds, idle
}

// reach notes the host of a new connection. A changed value can lead to another broker, and no
// sum may mix the counts of two.
func (s *source) reach(host string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.host != "" && s.host != host {
		clear(s.tasks)
		s.board.Keep(func(providers.Target) bool { return false })
		s.syncTasks()
		signal(s.wake)
	}
	s.host = host
}

func (s *source) settled() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tasks {
		if !t.answered && t.failures < quickTries {
			return false
		}
	}
	return true
}

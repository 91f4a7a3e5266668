package poller

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/klog/v2"

	"example.com/queue-metrics-adapter/providers"
	"example.com/queue-metrics-adapter/providers/fault"
	"example.com/queue-metrics-adapter/providers/web"
)

// round is one call to a provider. It implements providers.Round.
type round struct {
	source     *source
	lane       lane
	began      time.Time
	tasks      []*task
	connection *connection
	// turn lets one request of the round at a time queue for the budget, so that rounds share it
	// equally however many requests each runs at once. It guards waited.
	turn   chan struct{}
	waited time.Duration
	// queueing counts the requests that wait for the budget, and sentAt is when the last one went.
	queueing atomic.Int32
	sentAt   atomic.Pointer[time.Time]

	// The source's lock guards the rest.
	refused bool
	latest  lateness
}

func (r *round) run(ctx context.Context) {
	connector := r.source.connector
	var err error
	if r.connection, err = connector.acquire(ctx); err != nil {
		r.finish(ctx, fault.From(err))
		return
	}
	defer connector.release(r.connection)
	if refused := r.finish(ctx, r.connection.scrub(fault.From(r.read(ctx)))); refused {
		r.connection.lease.Refused(ctx)
	}
}

func (r *round) read(ctx context.Context) (err error) {
	defer fault.Recover(ctx, &err)
	return r.connection.client.Read(ctx, r)
}

// finish gives err to every task that the round hasn't reported, and frees the lane. It reports
// whether the broker refused the credentials.
func (r *round) finish(ctx context.Context, err *fault.Error) (refused bool) {
	s := r.source
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		return false
	}
	now := time.Now()
	for _, t := range r.tasks {
		if t.round == r && err == nil {
			t.postpone(r.began)
		} else if t.round == r {
			r.record(t, providers.Result{Target: t.target, At: now, Err: err})
		}
	}
	s.running = slices.DeleteFunc(s.running, func(other *round) bool { return other == r })
	s.journal.noteFailures(klog.FromContext(ctx), s.tasks)
	s.journal.noteShortfall(klog.FromContext(ctx), s.board, r.shortfall())
	signal(s.wake)
	return r.refused
}

func (r *round) Wanted() []providers.Target {
	targets := make([]providers.Target, len(r.tasks))
	for i, t := range r.tasks {
		targets[i] = t.target
	}
	return targets
}

func (r *round) Retrying() bool {
	return r.lane.retrying()
}

func (r *round) Listed(pattern providers.Target) bool {
	s := r.source
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.tasks[pattern]
	return t != nil && t.answered
}

// stalled reports whether the round is only waiting for answers that are slow to come.
func (r *round) stalled(now time.Time) bool {
	return r.queueing.Load() == 0 && now.Sub(*cmp.Or(r.sentAt.Load(), &r.began)) > stall
}

func (r *round) Request(ctx context.Context, send func(context.Context) error) error {
	if err := r.await(ctx); err != nil {
		return web.Failure("the broker", err)
	}
	began := time.Now()
	err := sendWithDeadline(ctx, send)
	var reason fault.Reason
	if err != nil {
		reason = fault.From(err).Reason
	}
	if reason == fault.Throttled {
		r.connection.budget.pause(r.connection.scrub(fault.From(err)))
	} else if err == nil {
		r.connection.budget.relax()
	}
	if observe := r.source.poller.options.OnRequest; observe != nil && ctx.Err() == nil {
		observe(r.source.config, reason, time.Since(began))
	}
	return err
}

func (r *round) await(ctx context.Context) error {
	r.queueing.Add(1)
	defer func() {
		r.sentAt.Store(new(time.Now()))
		r.queueing.Add(-1)
	}()
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	waited, err := r.connection.budget.wait(ctx, r.Retrying(), r.source.board.SetPause)
	r.waited += waited
	return err
}

func sendWithDeadline(ctx context.Context, send func(context.Context) error) (err error) {
	defer fault.Recover(ctx, &err)
	ctx, cancel := context.WithTimeout(ctx, providers.RequestTimeout)
	defer cancel()
	return send(ctx)
}

func (r *round) Report(result providers.Result) {
	result = r.scrubbed(result)
	s := r.source
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.tasks[result.Target]; t != nil && r.connection.budget.host == s.host {
		r.record(t, result)
		t.askedAt = result.At
	}
}

func (r *round) ReportMembers(pattern providers.Target, at time.Time, members []providers.Result) {
	for i, member := range members {
		members[i] = r.scrubbed(member)
	}
	s := r.source
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.connection.budget.host != s.host {
		return
	}
	if s.board.RecordMembers(pattern, at, members) {
		s.syncTasks()
	}
	for _, result := range append(members, providers.Result{Target: pattern, At: at}) {
		if t := s.tasks[result.Target]; t != nil {
			r.reschedule(t, result)
			t.askedAt = result.At
		}
	}
}

func (r *round) scrubbed(result providers.Result) providers.Result {
	result.Err, result.Gap = r.connection.scrub(result.Err), r.connection.scrub(result.Gap)
	return result
}

func (r *round) record(t *task, result providers.Result) {
	if s := r.source; s.tasks[t.target] == t && s.board.Record(result) {
		s.membersChanged = true
	}
	r.reschedule(t, result)
}

// reschedule moves on a task that the round awaits, or one that it has just discovered.
func (r *round) reschedule(t *task, result providers.Result) {
	if discovered := t.round == nil && t.state == unread; !discovered && t.round != r {
		return
	}
	r.refused = r.refused || result.Err != nil && result.Err.Reason == fault.Unauthorized
	if t.answered && t.failures == 0 && (result.Err == nil || result.Err.Reason.Verdict()) {
		r.latest.note(result.At.Sub(t.askedAt), t.interval)
	}
	t.reschedule(result.Err, r.began, r.source.grid)
	if t.state == stumbled {
		signal(r.source.wake)
	}
}

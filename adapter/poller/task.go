package poller

import (
	"math/rand/v2"
	"time"

	"example.com/queue-metrics-adapter/providers"
	"example.com/queue-metrics-adapter/providers/fault"
)

const (
	firstBackoff = 250 * time.Millisecond
	quickTries   = 3
)

// task is the schedule of one target, shared by all the metrics that want it.
type task struct {
	target providers.Target
	pace
	state state
	due   time.Time
	// round is the round that has yet to report the task.
	round *round
	// askedAt is when the broker was last asked about this very target.
	askedAt time.Time
	// failures counts the failed reads since the last answer.
	failures int
	answered bool
	// err is the outcome of the last read.
	err *fault.Error
}

// pace is the strictest of the demands that metrics make on a target.
type pace struct {
	interval, maxAge time.Duration
	mustExist        bool
}

func (p pace) stricter(other pace) pace {
	if p == (pace{}) {
		return other
	}
	return pace{min(p.interval, other.interval), min(p.maxAge, other.maxAge), p.mustExist || other.mustExist}
}

// backoff doubles from a quarter of a second. It stops at a quarter of maxAge, so that a reading
// gets several more chances before it expires, but at no less than the interval.
func (t *task) backoff() time.Duration {
	limit := max(t.interval, min(t.maxAge/4, 30*time.Second))
	return min(firstBackoff<<min(t.failures-1, 20), limit)
}

// inTrouble leaves out a failure that quick tries may yet mend, and a queue that may be missing.
func (t *task) inTrouble() bool {
	if t.err == nil || t.err.Reason == fault.QueueNotFound && !t.mustExist {
		return false
	}
	return t.err.Reason.Verdict() || t.failures >= quickTries
}

// grid is the beat that a source's reads keep to, so that targets which drift apart fall due
// together again, and can share a list. Its random phase is the jitter between sources and replicas.
type grid struct{ origin time.Time }

func newGrid() grid {
	return grid{time.Now().Add(-rand.N(24 * time.Hour))}
}

// after returns the first beat later than t.
func (g grid) after(t time.Time, period time.Duration) time.Time {
	return t.Add(period - t.Sub(g.origin)%period)
}

// reschedule takes the outcome of a read by a round that began at the given time.
func (t *task) reschedule(err *fault.Error, began time.Time, g grid) {
	t.err, t.round = err, nil
	if err != nil && !err.Reason.Verdict() {
		t.failures++
		t.state, t.due = failing, g.after(time.Now().Add(t.backoff()/2), t.backoff())
		if t.failures < quickTries {
			t.state = stumbled
		}
		return
	}
	t.failures, t.answered = 0, true
	t.state, t.due = steady, g.after(began, t.interval)
	if err != nil && err.Reason == fault.QueueNotFound {
		t.state = missing
	}
}

// postpone takes a task that its round left out. It is due at once, so that it keeps its place in
// line, unless the round was so quick that this would spin.
func (t *task) postpone(began time.Time) {
	t.round, t.due = nil, began.Add(firstBackoff/5)
	if t.state != missing {
		t.state = failing
	}
}

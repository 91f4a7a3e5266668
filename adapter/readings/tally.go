package readings

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"example.com/queue-metrics-adapter/adapter/config"
	"example.com/queue-metrics-adapter/providers"
	"example.com/queue-metrics-adapter/providers/fault"
)

// maxValue is the most that an HPA can take: it works in thousandths, in an int64.
const maxValue = math.MaxInt64 / 1000

// tally adds up one metric's queues. It is a value only if nothing failed.
type tally struct {
	metric *config.Metric
	board  *Board
	now    time.Time

	queues   int
	sum, max int64
	oldest   time.Time
	// unknown is set when some queue has no count at all, however old.
	unknown bool

	failures int
	// culprit is the first of the failing targets by name, so that the message is steady.
	culprit providers.Target
	trouble trouble
}

// tally returns an error for a selector that doesn't fit the metric.
func (b *Board) tally(metric *config.Metric, n narrowing, now time.Time) (tally, error) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	t := tally{metric: metric, board: b, now: now}
	var err error
	if first := metric.Query.Targets[0]; first.Pattern != "" {
		err = t.addPattern(first, n)
	} else {
		err = t.addNamed(metric.Query.Targets, n)
	}
	return t, err
}

func (t *tally) addNamed(targets []providers.Target, n narrowing) error {
	for _, name := range n.only {
		if !slices.ContainsFunc(targets, func(target providers.Target) bool { return target.Name == name }) {
			return fmt.Errorf("%q isn't one of its queues", name)
		}
	}
	for _, target := range targets {
		if n.admits(target.Name) {
			t.addQueue(target, t.board.queues[target])
		}
	}
	if t.queues == 0 {
		return errors.New("the selector leaves out all its queues")
	}
	return nil
}

func (t *tally) addPattern(target providers.Target, n narrowing) error {
	p := t.board.patterns[target]
	if p == nil {
		p = &pattern{} // a reload is under way
	}
	// A selected queue that was found needs no recent list: it is read by name.
	needsList := n.only == nil
	for _, name := range n.only {
		if p.members[name] == nil {
			needsList = true
			if p.matcher != nil && !p.matcher.MatchString(name) {
				return fmt.Errorf("%q doesn't match its %s", name, target)
			}
		}
	}
	if needsList {
		if t.oldest = p.listedAt; !t.fresh(p.listedAt) {
			t.unknown = true
			t.fail(target, p.trouble, p.listedAt)
			return nil
		}
	}
	for _, name := range n.only {
		if q := p.members[name]; q != nil {
			t.addQueue(target.Member(name), q)
		} else {
			t.addUnlisted(target.Member(name), "doesn't exist", p.listedAt)
		}
	}
	if n.only == nil {
		for name, q := range p.members {
			if n.admits(name) {
				t.addQueue(target.Member(name), q)
			}
		}
	}
	if t.queues == 0 {
		t.addUnlisted(target, "matches nothing", p.listedAt)
	}
	return nil
}

func (t *tally) addUnlisted(target providers.Target, finding string, listedAt time.Time) {
	t.queues++
	if !t.metric.AllowMissing {
		t.unknown = true
		err := fault.New(fault.QueueNotFound, "%s %s", target, finding).
			WithFix("Check the name, or set allowMissing to count it as 0. A pattern must match the whole name.")
		t.fail(target, trouble{err: err}, listedAt)
	}
}

func (t *tally) addQueue(target providers.Target, q *queue) {
	t.queues++
	if q == nil {
		q = &queue{}
	}
	depth, complete := t.depth(q.latest.counts)
	at, trouble := q.latest.at, q.trouble
	switch {
	case q.missing() && t.metric.AllowMissing:
		depth, complete = 0, true
		if trouble.err == q.verdict {
			trouble.err = nil
		}
	case q.verdict != nil:
		if t.fresh(at) {
			trouble.err = q.verdict
		}
	case !complete && !at.IsZero():
		if q.fuller != nil {
			depth, complete = t.depth(q.fuller.counts)
			at = q.fuller.at
		}
		if trouble.err == nil && (!complete || !t.fresh(at)) {
			trouble.err = cmp.Or(q.gap, t.absentCount(target, q.latest.counts))
		}
	}
	t.unknown = t.unknown || !complete
	t.sum, t.max = min(t.sum+depth, maxValue+1), max(t.max, depth)
	if t.oldest.IsZero() || at.Before(t.oldest) {
		t.oldest = at
	}
	switch {
	case !complete || !t.fresh(at):
		t.fail(target, trouble, at)
	case t.sum > maxValue:
		t.unknown = true
		trouble.err = fault.New(fault.BadReply, "the count is larger than an HPA can take").WithFix("Check that the source is the broker you meant.")
		t.fail(target, trouble, at)
	}
}

func (t *tally) depth(counts providers.Counts) (depth int64, complete bool) {
	for _, count := range t.metric.Query.Counts {
		n, ok := counts.Get(count.Slot)
		if !ok {
			return 0, false
		}
		depth += min(n, maxValue+1)
	}
	return depth, true
}

func (t *tally) absentCount(target providers.Target, counts providers.Counts) *fault.Error {
	i := slices.IndexFunc(t.metric.Query.Counts, func(count providers.Count) bool {
		_, ok := counts.Get(count.Slot)
		return !ok
	})
	return fault.New(fault.BadReply, "the reply for %s has no %s count", target, t.metric.Query.Counts[i].Name).
		WithFix("A broker under load may leave counts out. If it lasts, check the broker's health.")
}

func (t *tally) fresh(at time.Time) bool {
	return !at.IsZero() && t.now.Sub(at) <= t.metric.MaxAge
}

// fail notes a target without a usable reading. With no failed read to blame, it is late.
func (t *tally) fail(target providers.Target, trouble trouble, lastRead time.Time) {
	if t.failures++; t.failures > 1 && target.Name > t.culprit.Name {
		return
	}
	switch {
	case trouble.err != nil:
	case t.now.Before(t.board.pausedUntil):
		trouble.err = t.board.pause
	case lastRead.IsZero():
		trouble.err = fault.New(fault.NotReadYet, "the first read of %s hasn't finished", target).WithFix("Wait a few seconds.")
	case t.board.shortfall != nil:
		trouble.err = t.board.shortfall
	default:
		trouble.err = fault.New(fault.Unreachable, "no answer about %s has come for %s", target, t.now.Sub(lastRead).Round(time.Second)).
			WithFix("Check the broker and the network. If the broker is only slow, raise maxAge.")
	}
	t.culprit, t.trouble = target, trouble
}

func (t *tally) value() resource.Quantity {
	value := t.sum
	switch t.metric.Aggregate {
	case config.Max:
		value = t.max
	case config.Avg:
		// Rounding up keeps one message among thousands of queues from reading as 0.
		milli, queues := t.sum*1000, int64(t.queues)
		return *resource.NewMilliQuantity(milli/queues+min(milli%queues, 1), resource.DecimalSI)
	}
	return *resource.NewQuantity(value, resource.DecimalSI)
}

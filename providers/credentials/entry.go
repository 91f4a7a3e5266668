package credentials

import (
	"context"
	"time"

	"k8s.io/klog/v2"

	"example.com/queue-metrics-adapter/providers/fault"
)

const (
	// fetchTimeout is below the deadline of a broker request, so that a caller hears why a token
	// is late rather than just that the request was.
	fetchTimeout = 8 * time.Second
	// valueLifetime is how often a value is read again.
	valueLifetime = 5 * time.Minute
	// minLifetime stops a run of requests where an endpoint repeats a token that is nearly spent.
	minLifetime = 2 * time.Second

	// A failure answers for firstBackOff, and twice as long each time up to maxBackOff. The first
	// is shorter than the gap between the poller's quick tries, so that each of those is a real one.
	firstBackOff = 100 * time.Millisecond
	maxBackOff   = 30 * time.Second

	// The least time between fetches that a broker's refusals cause. A rotated key has to be found
	// well within a reading's maxAge, whereas a new token seldom helps.
	valueDoubtGap = 5 * time.Second
	tokenDoubtGap = 30 * time.Second
)

// item is a token or a resolved value.
type item struct {
	text string
	// expiry is zero for a value.
	expiry time.Time
	// renewal is when to fetch it again.
	renewal time.Time
}

// origin says where an item comes from.
type origin struct {
	// key is the same for origins that give the same item.
	key string
	// title names the item in the log.
	title string
	// identity and scope are set for a token.
	identity, scope string
	// fetch takes what it needs in turn, such as a vault's token, from the lease.
	fetch func(context.Context, *Lease) (item, error)
	// late is the error of a caller who can't wait for the first fetch to end.
	late *fault.Error
}

// entry is the state of one origin.
type entry struct {
	origin
	// ctx is that of its fetches.
	ctx   context.Context
	log   klog.Logger
	needs *Lease

	holders int
	timer   *time.Timer
	// flight is closed when the fetch under way ends, and is nil between fetches.
	flight chan struct{}
	due    time.Time

	current item
	// failure and backOff are set while the last fetch failed.
	failure *fault.Error
	backOff time.Duration
	// doubted is the time of the last fetch that a refusal asked for, and quiet the end of a
	// Retry-After.
	doubted, quiet time.Time
}

// attempt runs one fetch.
func (e *entry) attempt() (_ item, err error) {
	ctx, cancel := context.WithTimeout(e.ctx, fetchTimeout)
	defer cancel()
	var recovered error
	defer func() {
		if recovered != nil {
			err = fault.New(fault.BadReply, "a reply made the Azure SDK panic while fetching the %s", e.title).
				WithFix("Check that no proxy answers in Azure's place. The stack is in the adapter's log.")
		}
	}()
	defer fault.Recover(ctx, &recovered)
	return e.fetch(ctx, e.needs)
}

func (e *entry) usable() bool {
	return e.current.text != "" && (e.current.expiry.IsZero() || time.Now().Before(e.current.expiry))
}

func (e *entry) succeeded(fetched item) {
	switch {
	case e.failure != nil:
		e.log.Info("A credential can be fetched again", "credential", e.title)
	case e.scope == "" && e.current.text != "" && e.current.text != fetched.text:
		e.log.Info("A value has changed", "credential", e.title)
	}
	e.current, e.failure, e.backOff = fetched, nil, 0
	e.due = later(fetched.renewal, time.Now().Add(minLifetime))
}

func (e *entry) failed(failure *fault.Error) {
	if e.failure == nil || e.failure.Reason != failure.Reason {
		e.log.Error(failure, "A credential can't be fetched", "credential", e.title, "lastOneInUse", e.usable())
	}
	e.failure = failure
	e.backOff = min(max(2*e.backOff, firstBackOff), maxBackOff)
	e.quiet = time.Now().Add(min(failure.RetryAfter, valueLifetime))
	e.due = later(time.Now().Add(e.backOff), e.quiet)
}

// doubt makes the entry due now or, if it was doubted a moment ago, as soon as the gap allows.
func (e *entry) doubt() {
	now := time.Now()
	if e.doubted.After(now) {
		return
	}
	gap := valueDoubtGap
	if e.scope != "" {
		gap = tokenDoubtGap
	}
	if at := later(later(now, e.quiet), e.doubted.Add(gap)); at.Before(e.due) {
		e.doubted, e.due = at, at
	}
}

func (e *entry) stopTimer() {
	if e.timer != nil {
		e.timer.Stop()
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

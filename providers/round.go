package providers

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/queue-metrics-adapter/providers/fault"
)

// RequestTimeout is the deadline of each request to a broker.
const RequestTimeout = 10 * time.Second

// Round is the poller's side of one call to Client.Read. It is safe for concurrent use.
type Round interface {
	// Wanted lists the targets that are due, longest unread first. Once a pattern has found a
	// queue, that queue is wanted by name as well, until it is reported as QueueNotFound. So a
	// list that lacks a queue never removes it from a sum.
	Wanted() []Target
	// Retrying reports whether the round is for targets that the last one failed or left out.
	// Such rounds get at most half of the budget.
	Retrying() bool
	// Listed reports whether a pattern has members from an earlier list.
	Listed(pattern Target) bool
	// Request runs send, which makes one request, once the budget allows and under
	// RequestTimeout. A panic becomes BadReply. Throttled pauses every source of the broker.
	Request(ctx context.Context, send func(context.Context) error) error
	// Report hands over a wanted queue's counts or its failure, or a pattern's failure.
	Report(Result)
	// ReportMembers hands over every queue that a complete list, begun at the given time, found
	// for a wanted pattern.
	ReportMembers(pattern Target, at time.Time, members []Result)
}

// Result is what the broker said of one queue.
type Result struct {
	Target Target
	// At is when the request was sent.
	At     time.Time
	Counts Counts
	// Err is set when there are no counts.
	Err *fault.Error
	// Gap may say why one of the counts is absent. Only the metrics that need it fail.
	Gap *fault.Error
	// Vacant is set where the broker has no record of the queue and that means empty, as with a
	// Redis key. It lets doctor point out a name that may be mistyped.
	Vacant bool
}

// parallelRequests is what 10 requests a second have under way when every one of them hangs. So
// the budget paces a round, and queues that hang don't.
const parallelRequests = 100

// ReadEach reads targets with one request each, several at a time, and passes each result to
// report, which must be safe for concurrent use. Throttling ends it early, and is its only error.
func ReadEach(ctx context.Context, round Round, targets []Target, read func(context.Context, Target) (Counts, error), report func(Result)) error {
	group, halted := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for _, target := range targets {
		if halted.Err() != nil {
			break
		}
		group.Go(func() error {
			result := Result{Target: target}
			err := round.Request(halted, func(ctx context.Context) (err error) {
				result.At = time.Now()
				result.Counts, err = read(ctx, target)
				return err
			})
			if err != nil && halted.Err() != nil {
				return nil
			}
			result.Err = fault.From(err)
			report(result)
			if fault.Is(err, fault.Throttled) {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

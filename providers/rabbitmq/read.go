package rabbitmq

import (
	"context"
	"time"

	"example.com/queue-metrics-adapter/providers"
	"example.com/queue-metrics-adapter/providers/fault"
)

// queue is one entry of the list. Its counts are nil while RabbitMQ has no statistics for it.
type queue struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	State   string `json:"state"`
	Ready   *int64 `json:"messages_ready"`
	Unacked *int64 `json:"messages_unacknowledged"`
}

// isStream marks a log that keeps what has been read, so that its count is no backlog.
func (q queue) isStream() bool { return q.Type == "stream" }

// Read serves every target from one list.
func (c *client) Read(ctx context.Context, round providers.Round) error {
	var at time.Time
	var queues []queue
	err := round.Request(ctx, func(ctx context.Context) (err error) {
		at = time.Now()
		queues, err = c.list(ctx)
		return err
	})
	if err != nil {
		return err
	}
	byName := make(map[string]queue, len(queues))
	for _, q := range queues {
		byName[q.Name] = q
	}
	for _, target := range round.Wanted() {
		if target.Pattern == "" {
			round.Report(c.result(target, byName[target.Name], at))
			continue
		}
		var members []providers.Result
		matcher := target.Matcher(false)
		for _, q := range queues {
			if !q.isStream() && matcher.MatchString(q.Name) {
				members = append(members, c.result(target.Member(q.Name), q, at))
			}
		}
		round.ReportMembers(target, at, members)
	}
	return nil
}

// result judges a queue, which is the zero queue if the list lacks it.
func (c *client) result(target providers.Target, q queue, at time.Time) providers.Result {
	result := providers.Result{Target: target, At: at}
	switch {
	case q.Name == "":
		result.Err = fault.New(fault.QueueNotFound, "%s has no %s in vhost %q", c.peer, target, c.vhost).
			WithFix("Check the name, its case and vhost. If the queue comes and goes, set allowMissing.")
	case q.isStream():
		result.Err = fault.New(fault.WrongType, "%s on %s is a stream, whose count doesn't fall as it is read", target, c.peer).
			WithFix("Name a classic or quorum queue.")
	case q.State == "down", q.State == "minority", q.State == "crashed", q.State == "stopped":
		// Any counts are from before it stopped.
		result.Err = fault.New(fault.Unreachable, "%s on %s is in state %q", target, c.peer, q.State).
			WithFix("Bring back the nodes that hold the queue; rabbitmqctl cluster_status shows which are down.")
	case q.Ready == nil || q.Unacked == nil:
		result.Err = fault.New(fault.BadReply, "%s has no statistics for %s", c.peer, target).
			WithFix("They come within seconds of a queue's creation, a restart or a new leader. If not, set management_agent.disable_metrics_collector and management.disable_stats to false.")
	default:
		result.Counts.Set(slotReady, *q.Ready)
		result.Counts.Set(slotUnacked, *q.Unacked)
	}
	return result
}

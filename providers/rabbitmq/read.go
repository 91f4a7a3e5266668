package rabbitmq

import (
	"context"
	"time"

	"example.com/queue-metrics-adapter/providers"
	"example.com/queue-metrics-adapter/providers/fault"
)

// Read serves every target from one list. A second request proves that what the list lacks is gone.
func (c *client) Read(ctx context.Context, round providers.Round) error {
	queues, at, err := c.list(ctx, round)
	if err != nil {
		return err
	}
	var unproven []providers.Target
	for _, target := range round.Wanted() {
		if q, listed := queues[target.Name]; listed {
			round.Report(c.result(target, q, at))
		} else {
			unproven = append(unproven, target)
		}
	}
	if len(unproven) == 0 {
		return nil
	}
	if err := c.addUnlisted(ctx, round, queues); err != nil {
		return err
	}
	for _, target := range unproven {
		if target.Pattern == "" {
			round.Report(c.result(target, queues[target.Name], at))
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

// result judges a queue, which is the zero queue if it doesn't exist.
func (c *client) result(target providers.Target, q queue, at time.Time) providers.Result {
	result := providers.Result{Target: target, At: at}
	switch {
	case q.Name == "":
		result.Err = fault.New(fault.QueueNotFound, "%s has no %s in vhost %q", c.peer, target, c.vhost).
			WithFix("Check the name, its case and vhost. If the queue comes and goes, set allowMissing.")
	case q.unlisted:
		result.Err = fault.New(fault.Unreachable, "%s exists on %s, but is left out of its list of queues", target, c.peer).
			WithFix("Unless the queue is new, its node or its majority is down; rabbitmqctl cluster_status shows which nodes to bring back.")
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

package rabbitmq

import (
	"context"
	"encoding/json"
	"slices"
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
	// unlisted marks a queue that exists, though the list lacks it.
	unlisted bool
}

// isStream marks a log that keeps what has been read, so that its count is no backlog.
func (q queue) isStream() bool { return q.Type == "stream" }

// list returns the vhost's queues by name, and when it asked. It takes them in one reply, since
// pages of a changing list skip some.
func (c *client) list(ctx context.Context, round providers.Round) (queues map[string]queue, at time.Time, err error) {
	err = round.Request(ctx, func(ctx context.Context) error {
		at = time.Now()
		body, err := c.get(ctx, c.listURL)
		if err != nil {
			return err
		}
		var listed []queue
		if json.Unmarshal(body, &listed) != nil || listed == nil || slices.ContainsFunc(listed, func(q queue) bool { return q.Name == "" }) {
			return c.notAList("queues")
		}
		queues = make(map[string]queue, len(listed))
		for _, q := range listed {
			queues[q.Name] = q
		}
		return nil
	})
	return queues, at, err
}

// addUnlisted completes a list. With management.enable_queue_totals, the list silently leaves out
// each queue whose node or leader doesn't answer. The default exchange has a binding to every
// queue, and those come from the cluster's metadata.
func (c *client) addUnlisted(ctx context.Context, round providers.Round, queues map[string]queue) error {
	return round.Request(ctx, func(ctx context.Context) error {
		body, err := c.get(ctx, c.namesURL)
		if err != nil {
			return err
		}
		type binding struct{ Destination string }
		var bindings []binding
		if json.Unmarshal(body, &bindings) != nil || bindings == nil || slices.Contains(bindings, binding{}) {
			return c.notAList("bindings")
		}
		for _, b := range bindings {
			if _, listed := queues[b.Destination]; !listed {
				queues[b.Destination] = queue{Name: b.Destination, unlisted: true}
			}
		}
		return nil
	})
}

func (c *client) notAList(of string) *fault.Error {
	return fault.New(fault.BadReply, "%s sent something other than a list of %s", c.peer, of).
		WithFix("Check that url is the management API's, with its path prefix, and that no login page stands before it.")
}

package poller

import (
	"context"
	"sync/atomic"
	"time"

	"example.com/queue-metrics-adapter/providers"
	"example.com/queue-metrics-adapter/providers/credentials"
	"example.com/queue-metrics-adapter/providers/fault"
)

// connectTimeout allows for several values from a slow vault.
const connectTimeout = 30 * time.Second

// connector keeps one client for a source, and replaces it when a value that it was built from changes.
type connector struct {
	settings    providers.Settings
	credentials *credentials.Store
	budgets     *budgets
	// reached is told the host of each new client.
	reached func(host string)
	// turn guards current. It is a channel, since connecting can take long and must be cancellable.
	turn    chan struct{}
	current *connection
}

// connection is a client, or a failed try at one, whose lease keeps its values in the cache.
type connection struct {
	lease  *credentials.Lease
	client providers.Client
	budget *budget
	// users counts the rounds that use it, and the connector while it is current.
	users atomic.Int32
}

func (c *connector) acquire(ctx context.Context) (*connection, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if old := c.current; old == nil || old.client == nil || old.lease.Changed(ctx) {
		c.current = &connection{lease: c.credentials.Lease()}
		c.current.users.Add(1)
		err := c.connect(ctx, c.current)
		c.release(old)
		if err != nil {
			// A malformed value would otherwise stay cached for minutes after it is corrected.
			if fault.Is(err, fault.InvalidConfig) {
				c.current.lease.Refused(ctx)
			}
			return nil, c.current.scrub(fault.From(err))
		}
	}
	c.current.users.Add(1)
	return c.current, nil
}

func (c *connector) connect(ctx context.Context, into *connection) (err error) {
	defer fault.Recover(ctx, &err)
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	client, err := c.settings.Connect(ctx, into.lease)
	if err != nil {
		return err
	}
	into.budget = c.budgets.join(into, client.Budget())
	into.client = client
	c.reached(into.budget.host)
	return nil
}

// release closes a connection once its last user has let go.
func (c *connector) release(conn *connection) {
	if conn == nil || conn.users.Add(-1) > 0 {
		return
	}
	defer conn.lease.Release()
	if conn.client != nil {
		c.budgets.leave(conn, conn.budget)
		defer fault.Recover(context.Background(), new(error))
		conn.client.Close()
	}
}

// close is called after the last round.
func (c *connector) close() {
	c.release(c.current)
}

// scrub hides any secret that a broker has quoted back.
func (c *connection) scrub(err *fault.Error) *fault.Error {
	if err == nil {
		return nil
	}
	scrubbed := *err
	scrubbed.What, scrubbed.Fix = c.lease.Scrub(err.What), c.lease.Scrub(err.Fix)
	return &scrubbed
}

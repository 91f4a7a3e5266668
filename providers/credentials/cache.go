package credentials

import (
	"context"
	"sync"
	"time"

	gocache "github.com/patrickmn/go-cache"
	"k8s.io/klog/v2"

	"example.com/queue-metrics-adapter/providers/fault"
)

// linger keeps what no lease holds. A source that reconnects then finds its last values, and one
// that keeps failing to connect finds its last failure.
const linger = 2 * time.Minute

// cache keeps entries fresh in the background while leases hold them, with one fetch at a time
// for each.
type cache struct {
	// ctx is that of the fetches, which outlive the callers that start them.
	ctx     context.Context
	cancel  context.CancelFunc
	fetches sync.WaitGroup

	// mu guards every entry, and is never held across a fetch.
	mu sync.Mutex
	// entries never expire by themselves, since a stale one must outlive a failed refresh.
	entries *gocache.Cache
}

func newCache() *cache {
	ctx, cancel := context.WithCancel(context.Background())
	return &cache{ctx: ctx, cancel: cancel, entries: gocache.New(gocache.NoExpiration, 0)}
}

func (c *cache) close() {
	c.mu.Lock()
	c.cancel()
	for _, e := range c.all() {
		e.stopTimer()
	}
	c.entries.Flush()
	c.mu.Unlock()
	c.fetches.Wait()
}

func (c *cache) all() []*entry {
	var entries []*entry
	for _, stored := range c.entries.Items() {
		if e, ok := stored.Object.(*entry); ok {
			entries = append(entries, e)
		}
	}
	return entries
}

// hold returns the entry for an origin, and keeps it fresh until release.
func (c *cache) hold(log klog.Logger, store *Store, from origin) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	stored, _ := c.entries.Get(from.key)
	e, ok := stored.(*entry)
	if !ok {
		e = &entry{origin: from, ctx: fault.LimitStacks(klog.NewContext(c.ctx, log)), log: log, needs: store.Lease()}
		c.entries.SetDefault(from.key, e)
	}
	e.holders++
	c.schedule(e)
	return e
}

func (c *cache) release(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.holders--
	c.schedule(e)
}

// get returns what a held entry has. It waits only when there is nothing usable and a fetch is
// under way; between fetches, the last failure answers.
func (c *cache) get(ctx context.Context, e *entry) (item, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !e.usable() {
		c.schedule(e)
		if flight := e.flight; flight != nil {
			c.mu.Unlock()
			await(ctx, flight)
			c.mu.Lock()
		}
	}
	switch {
	case e.usable():
		return e.current, nil
	case e.failure != nil:
		return item{}, e.failure
	default:
		return item{}, e.late
	}
}

func (c *cache) peek(e *entry) item {
	c.mu.Lock()
	defer c.mu.Unlock()
	return e.current
}

// doubt brings an entry's next fetch forward, and returns the fetch under way, if any.
func (c *cache) doubt(e *entry) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.flight == nil {
		e.doubt()
		c.schedule(e)
	}
	return e.flight
}

func (c *cache) tokens() []TokenState {
	c.mu.Lock()
	defer c.mu.Unlock()
	var tokens []TokenState
	for _, e := range c.all() {
		if e.holders > 0 && !e.current.expiry.IsZero() {
			tokens = append(tokens, TokenState{Identity: e.identity, Scope: e.scope, Expiry: e.current.expiry})
		}
	}
	return tokens
}

// schedule sets an entry's next step: a fetch now, a fetch later, or eviction. The caller holds mu.
func (c *cache) schedule(e *entry) {
	e.stopTimer()
	switch wait := time.Until(e.due); {
	case e.flight != nil || c.ctx.Err() != nil:
	case e.holders == 0:
		e.timer = time.AfterFunc(linger, func() { c.evict(e) })
	case wait > 0:
		e.timer = time.AfterFunc(wait, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.schedule(e)
		})
	default:
		e.flight = make(chan struct{})
		c.fetches.Go(func() { c.refresh(e) })
	}
}

func (c *cache) refresh(e *entry) {
	fetched, err := e.attempt()

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.ctx.Err() != nil:
	case err != nil:
		e.failed(fault.From(err))
	default:
		e.succeeded(fetched)
	}
	close(e.flight)
	e.flight = nil
	c.schedule(e)
}

func (c *cache) evict(e *entry) {
	c.mu.Lock()
	stored, _ := c.entries.Get(e.key)
	unused := stored == e && e.holders == 0 && e.flight == nil
	if unused {
		c.entries.Delete(e.key)
	}
	c.mu.Unlock()
	if unused {
		e.needs.Release()
	}
}

func await(ctx context.Context, flight <-chan struct{}) {
	select {
	case <-flight:
	case <-ctx.Done():
	}
}

package poller

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"example.com/queue-metrics-adapter/providers"
	"example.com/queue-metrics-adapter/providers/fault"
)

const (
	// firstPause is for a broker that throttles without saying for how long. It doubles.
	firstPause   = time.Second
	longestPause = 30 * time.Second
	// longestRetryAfter keeps one absurd header from stopping reads for good.
	longestRetryAfter = 15 * time.Minute
	// headroom keeps within the budget as the broker sees it, where delays bunch requests together.
	headroom = 0.95
)

// budgets holds the budget of each broker host.
type budgets struct {
	mu     sync.Mutex
	byHost map[string]*budget
}

// budget spaces the requests to one broker evenly, with no bursts.
type budget struct {
	host  string
	gates atomic.Pointer[gates]
	// rates is what each user asks for. The lock of budgets guards it.
	rates map[*connection]float64

	mu          sync.Mutex
	pausedUntil time.Time
	pausedBy    *fault.Error
	nextPause   time.Duration
}

// gates admit requests at one rate.
type gates struct {
	limit rate.Limit
	// all admits every request. Retries must pass half first.
	all, half *rate.Limiter
	// current ends with the rate, so that no request waits out a turn that it took at the old one.
	current context.Context
	replace context.CancelFunc
}

func (b *budget) setRate(limit rate.Limit) {
	old := b.gates.Load()
	if old != nil && old.limit == limit {
		return
	}
	g := &gates{limit: limit, all: rate.NewLimiter(limit*headroom, 1), half: rate.NewLimiter(limit*headroom/2, 1)}
	g.current, g.replace = context.WithCancel(context.Background())
	if old != nil {
		g.all.Allow() // a request may just have gone
		defer old.replace()
	}
	b.gates.Store(g)
}

// pass returns early when ctx or the rate ends.
func (g *gates) pass(ctx context.Context, retrying bool) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(g.current, cancel)()
	return (!retrying || g.half.Wait(ctx) == nil) && g.all.Wait(ctx) == nil
}

func (bs *budgets) join(user *connection, wanted providers.Budget) *budget {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	// A budget outlives its users until here, so that editing a source doesn't end a pause.
	maps.DeleteFunc(bs.byHost, func(host string, b *budget) bool {
		left, _ := b.paused()
		return host != wanted.Host && len(b.rates) == 0 && left <= 0
	})
	b := &budget{host: wanted.Host, rates: map[*connection]float64{}, nextPause: firstPause}
	if wanted.PerSecond <= 0 {
		b.setRate(rate.Inf)
		return b
	}
	b = cmp.Or(bs.byHost[wanted.Host], b)
	bs.byHost[b.host], b.rates[user] = b, wanted.PerSecond
	b.takeLowestRate()
	return b
}

func (bs *budgets) leave(user *connection, b *budget) {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	if delete(b.rates, user); len(b.rates) > 0 {
		b.takeLowestRate()
	}
}

func (b *budget) takeLowestRate() {
	b.setRate(rate.Limit(slices.Min(slices.Collect(maps.Values(b.rates)))))
}

// wait blocks until a request may go, and returns how long the rate held it. It tells onPause when
// it waits out the broker's throttling.
func (b *budget) wait(ctx context.Context, retrying bool, onPause func(why *fault.Error, until time.Time)) (time.Duration, error) {
	for {
		if left, why := b.paused(); left > 0 {
			onPause(why, time.Now().Add(left))
			select {
			case <-ctx.Done():
			case <-time.After(left):
			}
		}
		began := time.Now()
		g := b.gates.Load()
		if passed := g.pass(ctx, retrying); !passed && g.current.Err() == nil || ctx.Err() != nil {
			return 0, cmp.Or(ctx.Err(), context.DeadlineExceeded)
		}
		if left, _ := b.paused(); left <= 0 && g.current.Err() == nil {
			return time.Since(began), nil
		}
	}
}

func (b *budget) paused() (time.Duration, *fault.Error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Until(b.pausedUntil), b.pausedBy
}

// pause stops all requests to a broker that has throttled one.
func (b *budget) pause(throttled *fault.Error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	length := min(throttled.RetryAfter, longestRetryAfter)
	// Requests that were already under way don't lengthen the pause.
	if length == 0 && time.Until(b.pausedUntil) <= 0 {
		length, b.nextPause = b.nextPause, min(2*b.nextPause, longestPause)
	}
	if until := time.Now().Add(length); until.After(b.pausedUntil) {
		b.pausedUntil, b.pausedBy = until, throttled
	}
}

// relax notes a request that went through.
func (b *budget) relax() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.nextPause = firstPause
}

package poller

import (
	"context"
	"maps"
	"slices"
	"sync"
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
)

// budgets holds the budget of each broker host.
type budgets struct {
	mu     sync.Mutex
	byHost map[string]*budget
}

// budget spaces the requests to one broker evenly, with no bursts.
type budget struct {
	host string
	// all admits every request. Retries must pass half first.
	all, half *rate.Limiter
	// rates is what each user asks for. The lock of budgets guards it.
	rates map[*connection]float64

	mu          sync.Mutex
	pausedUntil time.Time
	pausedBy    *fault.Error
	nextPause   time.Duration
}

func (bs *budgets) join(user *connection, wanted providers.Budget) *budget {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	b := bs.byHost[wanted.Host]
	if b == nil {
		b = &budget{
			host: wanted.Host, all: rate.NewLimiter(rate.Inf, 1), half: rate.NewLimiter(rate.Inf, 1),
			rates: map[*connection]float64{}, nextPause: firstPause,
		}
	}
	if wanted.PerSecond > 0 {
		if bs.byHost == nil {
			bs.byHost = map[string]*budget{}
		}
		bs.byHost[b.host], b.rates[user] = b, wanted.PerSecond
		b.takeLowestRate()
	}
	return b
}

func (bs *budgets) leave(user *connection, b *budget) {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	if delete(b.rates, user); len(b.rates) > 0 {
		b.takeLowestRate()
	} else if bs.byHost[b.host] == b {
		delete(bs.byHost, b.host)
	}
}

func (b *budget) takeLowestRate() {
	lowest := rate.Limit(slices.Min(slices.Collect(maps.Values(b.rates))))
	b.all.SetLimit(lowest)
	b.half.SetLimit(lowest / 2)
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
		if retrying {
			if err := b.half.Wait(ctx); err != nil {
				return 0, err
			}
		}
		if err := b.all.Wait(ctx); err != nil {
			return 0, err
		}
		if left, _ := b.paused(); left <= 0 {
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

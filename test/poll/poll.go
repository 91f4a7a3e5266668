// Package poll repeats a test's check, until it holds or for as long as it must.
package poll

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"
)

// Until repeats check until it returns nil, with pauses that grow to longestPause. If ctx ends
// first, it returns check's last error.
func Until(ctx context.Context, longestPause time.Duration, check func() error) error {
	for pause := 50 * time.Millisecond; ; pause = min(pause*3/2, longestPause) {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting: %w", err)
		case <-time.After(pause):
		}
	}
}

// Eventually fails the test unless a cheap check comes to return nil. It works in a cleanup too.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	if err := Until(ctx, 100*time.Millisecond, check); err != nil {
		t.Fatal(err)
	}
}

// Keep repeats check in the background until stop or the end of the test, which its first error fails.
func Keep(t testing.TB, pause time.Duration, check func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var checking sync.WaitGroup
	checking.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(pause) {
			if err := check(ctx); err != nil {
				t.Errorf("this was never to fail: %v", err)
				return
			}
		}
	})
	stop = func() {
		cancel()
		checking.Wait()
	}
	t.Cleanup(stop)
	return stop
}

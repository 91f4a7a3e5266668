package controlplane

import (
	"context"
	"fmt"
	"time"
)

// Patience bounds every wait. It suits a busy machine; nothing is expected to take nearly as long.
const Patience = 3 * time.Minute

// Await polls check until it returns nil. If that never happens, it returns check's last error.
func Await(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	// Pauses grow, since a check may run kubectl.
	for pause := 50 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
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

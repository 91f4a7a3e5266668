package controlplane

import (
	"context"
	"time"

	"example.com/queue-metrics-adapter/test/poll"
)

// Patience bounds every wait. It suits a busy machine; nothing is expected to take nearly as long.
const Patience = 3 * time.Minute

// Await polls check until it returns nil. If that never happens, it returns check's last error.
func Await(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	// Pauses grow, since a check may run kubectl.
	return poll.Until(ctx, time.Second, check)
}

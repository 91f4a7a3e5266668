package redis

import (
	"context"
	"slices"

	goredis "github.com/redis/go-redis/v9"

	"example.com/queue-metrics-adapter/providers"
	"example.com/queue-metrics-adapter/providers/fault"
)

const (
	// maxCounted bounds the entries counted for a group whose lag Redis doesn't know.
	maxCounted = 10_000
	// pageEntries is small because XRANGE sends the entries' contents too.
	pageEntries = 200
)

// backlog is the result for a consumer group.
type backlog struct {
	providers.Result
	lastDelivered string
}

// backlog adds a group's counts, from XINFO GROUPS, to a result that holds the stream's length.
func (s *session) backlog(result providers.Result, groups *goredis.Cmd) backlog {
	b := backlog{Result: result}
	all, err := groups.Slice()
	if err != nil {
		b.Err = s.peer.failure(err)
		return b
	}
	i := slices.IndexFunc(all, func(group any) bool { return field(group, "name") == b.Target.Group })
	if i < 0 {
		b.Err = fault.New(fault.QueueNotFound, "stream %q on %s has no group %q", b.Target.Name, s.peer.name, b.Target.Group).
			WithFix("Check the name with XINFO GROUPS, or make the group with XGROUP CREATE.")
		return b
	}
	if pending, ok := field(all[i], "pending").(int64); ok {
		b.Counts.Set(slotPending, pending)
	}
	b.lastDelivered, _ = field(all[i], "last-delivered-id").(string)
	length, _ := b.Counts.Get(slotLength)
	if lag, ok := field(all[i], "lag").(int64); ok {
		// Redis 7 counts entries that were trimmed before the group got to them.
		b.Counts.Set(slotLag, min(lag, length))
	} else if b.lastDelivered == "0-0" {
		b.Counts.Set(slotLag, length)
	}
	return b
}

// needsCounting is true where the lag is null, as after XDEL, or absent, as before Redis 7.
func (b backlog) needsCounting() bool {
	_, known := b.Counts.Get(slotLag)
	return b.Err == nil && !known
}

// countLag counts the entries after the last one delivered. Where it can't, it leaves a gap, which
// a metric of pending entries alone doesn't mind.
func (s *session) countLag(ctx context.Context, round providers.Round, b *backlog) error {
	for lag, last := 0, b.lastDelivered; lag <= maxCounted; {
		// The range includes its start, since an exclusive one needs Redis 6.2.
		page := keyCommand(ctx, 1, "xrange", b.Target.Name, last, "+", "count", pageEntries)
		if _, err := s.send(ctx, round, page); err != nil {
			return err
		}
		entries, err := page.Slice()
		if err != nil {
			b.Gap = s.peer.failure(err)
			return nil
		}
		before := lag
		for _, entry := range entries {
			if parts, _ := entry.([]any); len(parts) > 0 && parts[0] != last {
				last, _ = parts[0].(string)
				lag++
			}
		}
		if len(entries) < pageEntries && lag <= maxCounted {
			b.Counts.Set(slotLag, int64(lag))
			return nil
		}
		if lag == before {
			break
		}
	}
	b.Gap = fault.New(fault.BadReply, "%s doesn't know the lag of group %q on stream %q, and it is over %d entries, too many to count",
		s.peer.name, b.Target.Group, b.Target.Name, maxCounted).
		WithFix("Scale the workers by hand until the group catches up, or remove group to read the stream's length.")
	return nil
}

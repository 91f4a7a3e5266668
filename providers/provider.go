// Package providers is the seam between the poller and the brokers. A broker's package implements
// Settings and Client, and holds only what is particular to that broker: scheduling, deadlines,
// back-off, budgets, staleness and credential refresh all happen outside it.
package providers

import (
	"context"

	"example.com/queue-metrics-adapter/providers/credentials"
	"example.com/queue-metrics-adapter/providers/fault"
)

// Kind is one kind of source.
type Kind struct {
	// Key is its key under a source in the configuration, such as "serviceBus".
	Key string
	// New returns a pointer to empty settings, for the loader to fill.
	New func() Settings
}

// Settings is a source's typed configuration: a struct whose fields the loader fills by their
// `yaml` tags. A `doc` tag describes a field in the JSON Schema, and `secret:"true"` marks a
// credentials.Value that earns a warning when it is written as a plain string.
type Settings interface {
	// Check finds the mistakes in the settings. The loader itself checks each credentials.Value.
	Check() fault.Mistakes
	// UsedIdentity points at the field that names the identity which the source logs in with,
	// for the loader to bind. It is nil when the source uses none.
	UsedIdentity() *credentials.IdentityRef
	// Plan turns a metric's selection into a query, or says why this broker can't serve it.
	Plan(Selection) (Query, fault.Mistakes)
	// Connect builds a client, taking every value from the lease. It doesn't call the broker.
	// When one of those values changes, the poller connects again and closes the old client.
	Connect(context.Context, *credentials.Lease) (Client, error)
}

// Client reads one source.
type Client interface {
	// Budget is the request budget that the client's reads count against.
	Budget() Budget
	// Read reads what the round wants, and reports each target as its answer arrives. A returned
	// error, a *fault.Error, stands for every target not yet reported. A target left unreported
	// without an error comes back in a retrying round. Several rounds, with different
	// targets, may run at once, so that new and failing queues don't hold up healthy ones.
	Read(context.Context, Round) error
	// Close releases the connections, after the last round has ended.
	Close()
}

// Budget limits the requests to one broker. Sources with the same Host share it, and the lowest
// rate wins. The zero Budget sets no limit.
type Budget struct {
	Host      string
	PerSecond float64
}

// Estimator is implemented by the Settings of a broker that has a budget, so that check can tell
// when the budget won't meet the intervals.
type Estimator interface {
	// Estimate returns the budget, whose Host is empty when only a secret holds it, and the fewest
	// requests that could read the targets once.
	Estimate([]Target) (budget Budget, requests int)
}

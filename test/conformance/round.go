package conformance

import (
	"context"
	"sync"
	"testing"
	"time"

	"example.com/queue-metrics-adapter/providers"
	"example.com/queue-metrics-adapter/providers/credentials"
	"example.com/queue-metrics-adapter/providers/fault"
)

// Connect builds a client with no poller, for tests that count or order the requests of one round.
func Connect(t *testing.T, settings providers.Settings) providers.Client {
	t.Helper()
	store := credentials.NewStore(credentials.Options{})
	t.Cleanup(store.Close)
	client, err := settings.Connect(t.Context(), store.Lease())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

// Round is a providers.Round that records what it is told.
type Round struct {
	Targets []providers.Target
	// Before, if set, runs ahead of each request, which it is given the number of, from 1.
	Before func(request int)

	mu       sync.Mutex
	Requests int
	// Results has every queue by name, and Members the number that each pattern found.
	Results map[string]providers.Result
	Members map[string]int
}

// NewRound wants the targets.
func NewRound(targets ...providers.Target) *Round {
	return &Round{Targets: targets, Results: map[string]providers.Result{}, Members: map[string]int{}}
}

// Run reads the round, and returns its error.
func (r *Round) Run(t *testing.T, client providers.Client) *fault.Error {
	return fault.From(client.Read(t.Context(), r))
}

// Wanted implements providers.Round.
func (r *Round) Wanted() []providers.Target { return r.Targets }

// Retrying implements providers.Round.
func (*Round) Retrying() bool { return false }

// Listed implements providers.Round.
func (*Round) Listed(providers.Target) bool { return false }

// Request implements providers.Round.
func (r *Round) Request(ctx context.Context, send func(context.Context) error) error {
	r.mu.Lock()
	if r.Requests++; r.Before != nil {
		r.Before(r.Requests)
	}
	r.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, providers.RequestTimeout)
	defer cancel()
	return send(ctx)
}

// Report implements providers.Round.
func (r *Round) Report(result providers.Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Results[result.Target.Name] = result
}

// ReportMembers implements providers.Round.
func (r *Round) ReportMembers(pattern providers.Target, _ time.Time, members []providers.Result) {
	for _, member := range members {
		r.Report(member)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Members[pattern.Pattern] = len(members)
}

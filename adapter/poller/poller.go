// Package poller reads the brokers in the background. It owns all that they have in common:
// schedules, deadlines, back-off, request budgets, and reconnecting when a credential changes.
package poller

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"example.com/queue-metrics-adapter/adapter/config"
	"example.com/queue-metrics-adapter/adapter/readings"
	"example.com/queue-metrics-adapter/providers/credentials"
	"example.com/queue-metrics-adapter/providers/fault"
)

// Options are optional.
type Options struct {
	// OnRequest is told of each request to a broker. The reason is empty for a success.
	OnRequest func(source *config.Source, reason fault.Reason, took time.Duration)
}

// Poller keeps a store's readings fresh.
type Poller struct {
	store       *readings.Store
	credentials *credentials.Store
	options     Options
	budgets     budgets
	applied     chan struct{}

	mu sync.Mutex
	// sources is nil until the first Apply.
	sources []*source
}

// New returns a poller with nothing to read.
func New(store *readings.Store, credentials *credentials.Store, options Options) *Poller {
	return &Poller{
		store: store, credentials: credentials, options: options,
		budgets: budgets{byHost: map[string]*budget{}}, applied: make(chan struct{}, 1),
	}
}

// Apply switches to a configuration. A source whose settings are the same keeps its connections,
// and the readings of the queues that are still wanted.
func (p *Poller) Apply(cfg *config.Config) {
	p.mu.Lock()
	defer p.mu.Unlock()
	used := map[*config.Source][]*config.Metric{}
	for _, metric := range cfg.Metrics {
		if metric.Invalid == nil {
			used[metric.Source] = append(used[metric.Source], metric)
		}
	}
	previous := map[string][]*source{}
	for _, s := range p.sources {
		previous[s.config.Name] = append(previous[s.config.Name], s)
	}
	boards := map[*config.Source]*readings.Board{}
	wants := map[*source][]*config.Metric{}
	p.sources = []*source{}
	for _, configured := range cfg.Sources {
		if used[configured] == nil {
			continue
		}
		namesakes := previous[configured.Name]
		i := slices.IndexFunc(namesakes, func(s *source) bool { return reflect.DeepEqual(s.config.Settings, configured.Settings) })
		if i < 0 {
			i, namesakes = len(namesakes), append(namesakes, newSource(p, configured))
			previous[configured.Name] = namesakes
		}
		s := namesakes[i]
		if wants[s] == nil {
			p.sources = append(p.sources, s)
		}
		boards[configured], wants[s] = s.board, append(wants[s], used[configured]...)
	}
	// Publishing comes first, so that no read finds an old metric whose reading is already gone.
	p.store.Publish(cfg, boards)
	for s, metrics := range wants {
		s.want(metrics)
	}
	signal(p.applied)
}

// Run polls until the context ends, and returns once every connection is closed.
func (p *Poller) Run(ctx context.Context) {
	var group sync.WaitGroup
	defer group.Wait()
	running := map[*source]context.CancelFunc{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.applied:
		}
		retired := running
		running = map[*source]context.CancelFunc{}
		for _, s := range p.current() {
			if running[s] = retired[s]; running[s] == nil {
				sourceCtx, stop := context.WithCancel(ctx)
				running[s] = stop
				group.Go(func() { s.run(sourceCtx) })
			}
			delete(retired, s)
		}
		for _, stop := range retired {
			stop()
		}
	}
}

// Settled reports whether each metric has a value, or has failed three quick tries.
func (p *Poller) Settled() bool {
	sources := p.current()
	return sources != nil && !slices.ContainsFunc(sources, func(s *source) bool { return !s.settled() })
}

func (p *Poller) current() []*source {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sources
}

// signal wakes whoever waits on a channel of capacity 1.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

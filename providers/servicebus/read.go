package servicebus

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"example.com/queue-metrics-adapter/providers"
	"example.com/queue-metrics-adapter/providers/fault"
)

// batchSize bounds the GETs that stand in for a list before something else gets a turn.
const batchSize = 32

// collection is what a round wants of the queues, or of one topic's subscriptions.
type collection struct {
	topic           string
	named, patterns []providers.Target
}

func byTopic(targets []providers.Target) []*collection {
	var collections []*collection
	index := map[string]*collection{}
	for _, target := range targets {
		c := index[target.Topic]
		if c == nil {
			c = &collection{topic: target.Topic}
			index[target.Topic], collections = c, append(collections, c)
		}
		if target.Pattern != "" {
			c.patterns = append(c.patterns, target)
		} else {
			c.named = append(c.named, target)
		}
	}
	return collections
}

// Read implements providers.Client: first by list where that takes fewer requests, then by GET.
func (c *client) Read(ctx context.Context, round providers.Round) error {
	if c.haveToken != nil {
		if err := c.haveToken(ctx); err != nil {
			return err
		}
	}
	var mu sync.Mutex
	var singles, doubts []providers.Target
	group, listing := errgroup.WithContext(ctx)
	group.SetLimit(batchSize)
	for _, wanted := range byTopic(round.Wanted()) {
		group.Go(func() (err error) {
			defer fault.Recover(ctx, &err)
			s := &survey{client: c, round: round, memory: c.memoryOf(wanted.topic), collection: *wanted}
			err = s.run(listing)
			mu.Lock()
			defer mu.Unlock()
			for _, target := range s.named {
				if s.memory.isUnlisted(target.Name) {
					doubts = append(doubts, target)
				} else {
					singles = append(singles, target)
				}
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// Only a GET can confirm what lists lack. Those are left to retrying rounds, which have half the
	// budget and hold up no healthy queue.
	if round.Retrying() {
		singles = append(singles, doubts[:min(len(doubts), batchSize)]...)
	}
	return providers.ReadEach(ctx, round, singles, c.get, round.Report)
}

// survey reads a collection by list. What it leaves in named is still to be read.
type survey struct {
	client *client
	round  providers.Round
	memory *memory
	collection
}

// run returns only an error that concerns the whole namespace.
func (s *survey) run(ctx context.Context) error {
	for s.wantsList() {
		pages, err := s.list(ctx)
		if fault.Is(err, fault.Throttled) || ctx.Err() != nil {
			return err
		}
		keepsFailing := s.memory.noteList(pages, err != nil)
		if err == nil {
			return nil
		}
		s.failPatterns(fault.From(err))
		// GETs may work where lists don't. The list is tried again after each batch, so that one
		// stray refusal doesn't cost thousands of them.
		unreachable, answered := fault.Is(err, fault.Unreachable), false
		if !unreachable || keepsFailing {
			var throttled error
			if answered, throttled = s.getBatch(ctx); throttled != nil {
				return throttled
			}
			s.memory.noteBatch(answered && unreachable)
		}
		if !answered {
			s.failNamed(fault.From(err))
		}
	}
	return nil
}

func (s *survey) wantsList() bool {
	if len(s.patterns) > 0 {
		return true
	}
	if entity := s.client.entity; entity != "" && entity != s.topic {
		return false
	}
	candidates := len(s.named)
	if s.round.Retrying() {
		candidates = s.expected(slices.Values(s.named))
	}
	return s.memory.worthListing(candidates)
}

func (s *survey) getBatch(ctx context.Context) (answered bool, throttled error) {
	batch := s.named[:min(len(s.named), s.memory.nextBatch())]
	s.named = s.named[len(batch):]
	var anyAnswer atomic.Bool
	throttled = providers.ReadEach(ctx, s.round, batch, s.client.get, func(result providers.Result) {
		if result.Err == nil || result.Err.Reason.Verdict() {
			anyAnswer.Store(true)
		}
		s.round.Report(result)
	})
	return anyAnswer.Load(), throttled
}

func (s *survey) failPatterns(err *fault.Error) {
	if err.Reason == fault.Unauthorized {
		err = err.WithFix("A pattern needs the right to list. %s", err.Fix)
	}
	for _, pattern := range s.patterns {
		s.round.Report(providers.Result{Target: pattern, Err: err})
	}
	s.patterns = nil
}

func (s *survey) failNamed(err *fault.Error) {
	for _, target := range s.named {
		s.round.Report(providers.Result{Target: target, Err: err})
	}
	s.named = nil
}

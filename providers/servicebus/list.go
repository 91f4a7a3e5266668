package servicebus

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"time"

	"example.com/queue-metrics-adapter/providers"
	"example.com/queue-metrics-adapter/providers/fault"
)

const (
	pageSize = 100
	// maxPages is five times what the largest namespace needs.
	maxPages = 500
	// pageTries keeps stray failures from wasting the pages before them: a list of 100 pages mostly
	// gets through even when one request in three is refused.
	pageTries = 6
	// maxBadPages is how many unreadable pages a list steps over.
	maxBadPages = 2
)

// listing is one or two passes over a collection. Paging is by offset, so a queue that comes or
// goes between two pages makes a pass repeat or skip another. Lists can also end early without
// saying so. So a list proves that a queue exists, but never that it doesn't.
type listing struct {
	*survey
	// pending are the named targets that no page has had yet.
	pending  map[string]providers.Target
	matchers []*regexp.Regexp
	// members holds what each pattern has matched, repeats included.
	members [][]providers.Result
}

// list reports what it finds, and returns the number of pages in one pass.
func (s *survey) list(ctx context.Context) (pages int, err error) {
	l := &listing{survey: s, pending: make(map[string]providers.Target, len(s.named)), members: make([][]providers.Result, len(s.patterns))}
	for _, target := range s.named {
		l.pending[target.Name] = target
	}
	newPattern := false
	for _, pattern := range s.patterns {
		l.matchers = append(l.matchers, pattern.Matcher(true))
		newPattern = newPattern || !s.round.Listed(pattern)
	}
	defer func() {
		s.named = slices.DeleteFunc(s.named, func(target providers.Target) bool { return l.pending[target.Name] != target })
	}()

	began := time.Now()
	pages, whole, err := l.pass(ctx)
	if err == nil && whole && (newPattern && len(s.patterns) > 0 || s.expected(maps.Values(l.pending)) > 0) {
		began = time.Now()
		_, whole, err = l.pass(ctx)
	}
	if err != nil || !whole {
		return pages, err
	}
	for name := range l.pending {
		s.memory.setUnlisted(name, true)
	}
	for i, pattern := range s.patterns {
		s.round.ReportMembers(pattern, began, l.members[i])
	}
	s.patterns = nil
	return pages, nil
}

// expected counts the targets that a list should have.
func (s *survey) expected(targets iter.Seq[providers.Target]) int {
	n := 0
	for target := range targets {
		if !s.memory.isUnlisted(target.Name) {
			n++
		}
	}
	return n
}

// pass pages up to an empty page. With no pattern to serve, it stops sooner: when it has found every
// name, or has taken as many requests as GETs would have.
func (l *listing) pass(ctx context.Context) (pages int, whole bool, err error) {
	for skip, badPages := 0, 0; pages < maxPages; {
		if len(l.patterns) == 0 && (len(l.pending) == 0 || pages >= len(l.named)) {
			return pages, false, nil
		}
		entities, at, err := l.fetch(ctx, skip)
		pages++
		switch {
		case fault.Is(err, fault.BadReply) && badPages < maxBadPages:
			// The other pages still serve the names. A pattern can't know what it missed.
			l.failPatterns(fault.From(err))
			skip, badPages = skip+pageSize, badPages+1
		case err != nil:
			return pages, false, err
		case len(entities) == 0:
			return pages, true, nil
		}
		for _, e := range entities {
			l.take(e, at)
		}
		skip += len(entities)
	}
	return pages, false, l.client.badReply(fmt.Sprintf("sent a list of more than %d pages", maxPages))
}

func (l *listing) fetch(ctx context.Context, skip int) (entities []entity, at time.Time, err error) {
	// Names have GETs to fall back on, so with nothing to lose they don't insist.
	tries := pageTries
	if skip == 0 && len(l.patterns) == 0 {
		tries = 1
	}
	for try := range tries {
		err = l.round.Request(ctx, func(ctx context.Context) (err error) {
			at = time.Now()
			entities, err = l.client.page(ctx, l.topic, skip)
			return err
		})
		// A timeout is too dear to repeat more than once, and throttling is no stray failure.
		slow := fault.Is(err, fault.Throttled) || time.Since(at) >= providers.RequestTimeout
		if err == nil || slow && (skip == 0 || try > 0) {
			break
		}
	}
	return entities, at, err
}

func (l *listing) take(e entity, at time.Time) {
	result := func(target providers.Target) providers.Result {
		if err := l.client.judge(target, e); err != nil {
			return providers.Result{Target: target, At: at, Err: err}
		}
		return providers.Result{Target: target, At: at, Counts: e.counts}
	}
	if target, ok := l.pending[e.name]; ok {
		delete(l.pending, e.name)
		l.memory.setUnlisted(e.name, false)
		l.round.Report(result(target))
	}
	for i, pattern := range l.patterns {
		if l.matchers[i].MatchString(e.name) {
			l.members[i] = append(l.members[i], result(pattern.Member(e.name)))
		}
	}
}

package storagequeue

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"

	"example.com/queue-metrics-adapter/providers"
	"example.com/queue-metrics-adapter/providers/fault"
)

// maxPages bounds a list. A full page holds 5,000 names.
const maxPages = 100

// Read reads the queues that are wanted by name, then lists the account for the patterns and reads
// what they add. A list carries no counts, so each queue costs a request.
func (c *client) Read(ctx context.Context, round providers.Round) error {
	named, patterns := splitTargets(round.Wanted())
	var mu sync.Mutex
	results := map[string]providers.Result{}
	keep := func(result providers.Result) {
		mu.Lock()
		defer mu.Unlock()
		results[result.Target.Name] = result
	}
	err := providers.ReadEach(ctx, round, named, c.count, func(result providers.Result) {
		round.Report(result)
		keep(result)
	})
	if err != nil || len(patterns) == 0 {
		return err
	}

	listedAt := time.Now()
	names, err := c.list(ctx, round)
	if err != nil {
		return err
	}
	for _, pattern := range patterns {
		var members, unread []providers.Target
		matcher := pattern.Matcher(true)
		for _, name := range names {
			if !matcher.MatchString(name) {
				continue
			}
			members = append(members, pattern.Member(name))
			if _, read := results[name]; !read {
				unread = append(unread, pattern.Member(name))
			}
		}
		throttled := providers.ReadEach(ctx, round, unread, c.count, keep)
		if ctx.Err() != nil {
			return nil
		}
		// Members that throttling left unread are reported as failed, so that the rest needn't be read again.
		found := make([]providers.Result, len(members))
		for i, member := range members {
			var read bool
			if found[i], read = results[member.Name]; !read {
				found[i] = providers.Result{Target: member, At: listedAt, Err: fault.From(throttled)}
			}
		}
		round.ReportMembers(pattern, listedAt, found)
		if throttled != nil {
			return throttled
		}
	}
	return nil
}

func splitTargets(targets []providers.Target) (named, patterns []providers.Target) {
	for _, target := range targets {
		if target.Pattern == "" {
			named = append(named, target)
		} else {
			patterns = append(patterns, target)
		}
	}
	return named, patterns
}

func (c *client) count(ctx context.Context, target providers.Target) (providers.Counts, error) {
	var counts providers.Counts
	reply, err := c.service.NewQueueClient(target.Name).GetProperties(ctx, nil)
	if err != nil {
		return counts, c.failure(target.String(), err)
	}
	if reply.ApproximateMessagesCount == nil || *reply.ApproximateMessagesCount < 0 {
		return counts, c.badReply(target.String(), "no message count")
	}
	counts.Set(slotMessages, *reply.ApproximateMessagesCount)
	return counts, nil
}

// list returns the names of all the account's queues.
func (c *client) list(ctx context.Context, round providers.Round) ([]string, error) {
	var names []string
	pager := c.service.NewListQueuesPager(nil)
	for pages := 0; pager.More(); pages++ {
		if pages == maxPages {
			return nil, c.badReply(theList, "too many pages")
		}
		err := round.Request(ctx, func(ctx context.Context) error {
			page, err := pager.NextPage(ctx)
			if err != nil {
				return c.failure(theList, err)
			}
			// Any other XML parses as an empty list, and so does the blob endpoint's list of containers.
			if page.ServiceEndpoint == nil || strings.Contains(*page.ServiceEndpoint, ".blob.") ||
				slices.ContainsFunc(page.Queues, func(q *azqueue.Queue) bool { return q.Name == nil }) {
				return c.badReply(theList, "another kind of document")
			}
			for _, queue := range page.Queues {
				names = append(names, *queue.Name)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

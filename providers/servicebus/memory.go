package servicebus

import (
	"maps"
	"sync"
	"time"
)

const (
	// memorySpan is how long what lists have shown is trusted, since namespaces grow and shrink.
	memorySpan = time.Hour
	// listStrikes is how many lists in a row may fail before a few queues do without.
	listStrikes = 3
	listRest    = 5 * time.Minute
)

// memory is what earlier lists have shown of the queues, or of one topic's subscriptions.
type memory struct {
	born time.Time

	mu sync.Mutex
	// pages is the most requests that a list has needed, or had used when it was given up.
	pages    int
	failures int
	failedAt time.Time
	// standIns counts the batches of GETs in a row that worked where a list had timed out.
	standIns int
	// unlisted are the wanted names that two whole lists in a row lacked.
	unlisted map[string]bool
}

func (c *client) memoryOf(topic string) *memory {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m := c.memories[topic]; m == nil || m.expired() {
		maps.DeleteFunc(c.memories, func(_ string, m *memory) bool { return m.expired() })
		c.memories[topic] = &memory{born: time.Now(), pages: 1, unlisted: map[string]bool{}}
	}
	return c.memories[topic]
}

func (m *memory) expired() bool {
	return time.Since(m.born) > memorySpan
}

// worthListing reports whether a list should take fewer requests than a GET for each of n names.
func (m *memory) worthListing(n int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	resting := m.failures >= listStrikes && time.Since(m.failedAt) < listRest
	return n > m.pages && (!resting || n > batchSize)
}

// noteList takes the outcome of a list, and reports whether lists keep failing.
func (m *memory) noteList(pages int, failed bool) (keepsFailing bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if failed {
		m.failures, m.failedAt = m.failures+1, time.Now()
	} else {
		m.failures, m.standIns, m.pages = 0, 0, max(m.pages, pages)
	}
	return m.failures >= listStrikes
}

// nextBatch is how many GETs stand in for a list that has failed. Asking again costs little after
// a refusal, but a whole timeout after a hang, so then the batches grow for as long as they work.
func (m *memory) nextBatch() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return batchSize << min(m.standIns, 9)
}

func (m *memory) noteBatch(grow bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.standIns++; !grow {
		m.standIns = 0
	}
}

func (m *memory) isUnlisted(name string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.unlisted[name]
}

func (m *memory) setUnlisted(name string, unlisted bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if unlisted {
		m.unlisted[name] = true
	} else {
		delete(m.unlisted, name)
	}
}

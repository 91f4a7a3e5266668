package poller

import (
	"time"
)

// A lane holds the targets of one interval whose last read went the same way, and runs one round at
// a time. So no queue waits for those that are read more seldom, or that hang, or are missing.
type lane struct {
	state    state
	interval time.Duration
}

type state uint8

const (
	// unread and stumbled targets never wait for their lane: each is in it only briefly.
	unread state = iota
	steady
	stumbled
	failing
	missing
)

const (
	// stall is how long a round may send nothing before the next one passes it.
	stall = time.Second
	// maxPassing keeps the rounds of a lane from piling up on a slow broker.
	maxPassing = 2
)

// blocked reports whether the lane must wait for one of the running rounds.
func (l lane) blocked(running []*round, now time.Time) bool {
	if l.state == unread || l.state == stumbled {
		return false
	}
	stalled := 0
	for _, r := range running {
		// What a first list has read must not begin a second list beside it.
		if r.lane != l && (l.state != steady || r.lane != lane{unread, l.interval}) {
			continue
		}
		if stalled++; stalled > maxPassing || !r.stalled(now) {
			return true
		}
	}
	return false
}

func (l lane) retrying() bool {
	return l.state != unread && l.state != steady
}

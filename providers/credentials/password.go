package credentials

import (
	"context"
	"time"
)

// wordlikeBytes is the length below which a password may well be a word, a user or a host.
const wordlikeBytes = 16

// Password is Secret for one that a person chose. Whoever calls it passes all that the broker says
// through Quote.
func (l *Lease) Password(ctx context.Context, value Value) (string, error) {
	password, err := l.Value(ctx, value)
	l.HidePassword(password)
	return password, err
}

// HidePassword is Hide for a password. Scrub leaves a short one alone, since a mark in place of
// "guest" or "password" in our own words would garble them, and tell the reader what it hides.
func (l *Lease) HidePassword(password string) {
	if len(password) < wordlikeBytes {
		l.wordlike.add(password, time.Time{})
	} else {
		l.Hide(password)
	}
}

// Quote makes a broker's own words safe to show. If they hold a short password they are hidden
// whole, since the words around a mark could give it away.
func (l *Lease) Quote(said string) string {
	if l.wordlike.scrub(said) != said {
		return hiddenMark
	}
	return l.Scrub(said)
}

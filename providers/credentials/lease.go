package credentials

import (
	"context"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"k8s.io/klog/v2"

	"example.com/queue-metrics-adapter/providers/fault"
)

// Lease is one client's use of the store. It remembers what it handed out, so that it can tell
// when that changes and hide it in messages. It is safe for concurrent use, and its errors are
// *fault.Error.
type Lease struct {
	store  *Store
	hidden secrets
	// wordlike are passwords short enough to be among a message's own words.
	wordlike secrets

	mu       sync.Mutex
	held     map[string]*holding
	released bool
}

type holding struct {
	*entry
	// handed is the first text that the lease gave out for a value.
	handed string
}

// Value resolves a setting that may appear in messages, such as a host. Space around it is
// trimmed, and a setting that was left out gives "".
func (l *Lease) Value(ctx context.Context, value Value) (string, error) {
	if value.references() == 0 {
		return trim(value.Plain), nil
	}
	from, err := l.store.valueOrigin(value)
	if err != nil {
		return "", err
	}
	resolved, err := l.get(ctx, from)
	return resolved.text, err
}

// Secret is Value for a setting that Scrub must hide.
func (l *Lease) Secret(ctx context.Context, value Value) (string, error) {
	text, err := l.Value(ctx, value)
	l.hidden.add(text, time.Time{})
	return text, err
}

// Hide makes Scrub hide a part of a secret, such as the key within a connection string.
func (l *Lease) Hide(part string) {
	l.hidden.add(part, time.Time{})
}

// Scrub hides the lease's secrets and tokens in text, also where they are escaped.
func (l *Lease) Scrub(text string) string {
	return l.hidden.scrub(text)
}

// Token returns an identity's token, to be sent to host, which has no port. From the token's
// RefreshOn, a newer one is usually to be had.
func (l *Lease) Token(ctx context.Context, identity IdentityRef, host, scope string) (azcore.AccessToken, error) {
	if !l.store.trusts(host, serviceDomains()) {
		return azcore.AccessToken{}, untrusted(identity, host)
	}
	token, err := l.get(ctx, l.store.tokenOrigin(identity, scope))
	if err != nil {
		return azcore.AccessToken{}, err
	}
	l.hidden.add(token.text, token.expiry)
	return azcore.AccessToken{Token: token.text, ExpiresOn: token.expiry, RefreshOn: token.renewal}, nil
}

// Credential is Token in the form that the Azure SDKs take.
func (l *Lease) Credential(identity IdentityRef, host string) azcore.TokenCredential {
	return credentialFunc(func(ctx context.Context, scope string) (azcore.AccessToken, error) {
		token, err := l.Token(ctx, identity, host, scope)
		// An SDK with a cache of its own should come back soon, in case the token is replaced early.
		token.RefreshOn = time.Now()
		return token, err
	})
}

type credentialFunc func(ctx context.Context, scope string) (azcore.AccessToken, error)

func (f credentialFunc) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	if len(options.Scopes) != 1 {
		return azcore.AccessToken{}, fault.New(fault.BadReply, "a client asked for a token with %d scopes", len(options.Scopes)).
			WithFix("Report this as a bug in the adapter.")
	}
	return f(ctx, options.Scopes[0])
}

// Changed reports whether a value that the lease handed out has been replaced. It never waits.
func (l *Lease) Changed(context.Context) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, h := range l.held {
		if h.handed != "" && h.handed != l.store.cache.peek(h.entry).text {
			return true
		}
	}
	return false
}

// Refused fetches the lease's values and tokens again, because a broker refused them, and waits
// for that. What was fetched for the same reason a moment ago is fetched a little later instead.
// If a fetch fails, the old item stays in use.
func (l *Lease) Refused(ctx context.Context) {
	var flights []<-chan struct{}
	l.mu.Lock()
	for _, h := range l.held {
		if flight := l.store.cache.doubt(h.entry); flight != nil {
			flights = append(flights, flight)
		}
	}
	l.mu.Unlock()
	for _, flight := range flights {
		await(ctx, flight)
	}
}

// Release lets the store forget what only this lease used. Scrub keeps working.
func (l *Lease) Release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, h := range l.held {
		l.store.cache.release(h.entry)
	}
	clear(l.held)
	l.released = true
}

func (l *Lease) get(ctx context.Context, from origin) (item, error) {
	l.mu.Lock()
	h := l.held[from.key]
	if h == nil {
		h = &holding{entry: l.store.cache.hold(klog.FromContext(ctx), l.store, from)}
		if l.released {
			// A client's last request may outlast its lease, and must not pin the entry.
			defer l.store.cache.release(h.entry)
		} else {
			l.held[from.key] = h
		}
	}
	l.mu.Unlock()

	got, err := l.store.cache.get(ctx, h.entry)

	l.mu.Lock()
	defer l.mu.Unlock()
	if h.handed == "" && from.scope == "" {
		h.handed = got.text
	}
	return got, err
}

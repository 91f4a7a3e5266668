package credentials

import (
	"context"
	"crypto/x509"

	"example.com/queue-metrics-adapter/providers/fault"
)

// CAPool resolves a source's ca. It is nil, which means the system's pool, for the zero Value.
func (l *Lease) CAPool(ctx context.Context, ca Value) (*x509.CertPool, error) {
	text, err := l.Value(ctx, ca)
	if err != nil || ca.IsZero() {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM([]byte(text)) {
		return nil, fault.New(fault.InvalidConfig, "the source's ca holds no certificate").WithFix("Give the PEM text itself, not a path or base64.")
	}
	return pool, nil
}

package brokers

import (
	"crypto/rand"
	"crypto/tls"
	"os"
	"path/filepath"
	"testing"

	"example.com/queue-metrics-adapter/test/pki"
)

// Certificate is self-signed, so it is its own CA. It serves servers and clients alike.
type Certificate struct {
	// PEM and KeyPEM are the contents of File and KeyFile.
	PEM, KeyPEM   string
	File, KeyFile string
	host          string
	pair          *pki.Pair
}

// NewCertificate makes a certificate for the given host names and IP addresses.
func NewCertificate(t testing.TB, hosts ...string) *Certificate {
	t.Helper()
	pair, err := pki.NewAuthority(pki.Subject{Name: "test " + rand.Text(), Hosts: hosts})
	must(t, err)

	dir := t.TempDir()
	c := &Certificate{
		PEM: string(pair.PEM), KeyPEM: string(pair.KeyPEM),
		File: filepath.Join(dir, "tls.crt"), KeyFile: filepath.Join(dir, "tls.key"),
		host: hosts[0], pair: pair,
	}
	must(t, os.WriteFile(c.File, []byte(c.PEM), 0o600))
	must(t, os.WriteFile(c.KeyFile, []byte(c.KeyPEM), 0o600))
	return c
}

// clientConfig trusts the certificate and presents it. It is nil for a nil certificate.
func (c *Certificate) clientConfig() *tls.Config {
	if c == nil {
		return nil
	}
	return &tls.Config{RootCAs: c.pair.Pool(), Certificates: []tls.Certificate{c.pair.TLS}, ServerName: c.host}
}

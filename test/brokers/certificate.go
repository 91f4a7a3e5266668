package brokers

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Certificate is self-signed, so it is its own CA. It serves servers and clients alike.
type Certificate struct {
	// PEM and KeyPEM are the contents of File and KeyFile.
	PEM, KeyPEM   string
	File, KeyFile string
	host          string
}

// NewCertificate makes a certificate for the given host names and IP addresses.
func NewCertificate(t testing.TB, hosts ...string) *Certificate {
	t.Helper()
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "test " + rand.Text()},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)

	dir := t.TempDir()
	c := &Certificate{
		PEM:    string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		KeyPEM: string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})),
		File:   filepath.Join(dir, "tls.crt"), KeyFile: filepath.Join(dir, "tls.key"),
		host: hosts[0],
	}
	must(t, os.WriteFile(c.File, []byte(c.PEM), 0o600))
	must(t, os.WriteFile(c.KeyFile, []byte(c.KeyPEM), 0o600))
	return c
}

// clientConfig trusts the certificate and presents it. It is nil for a nil certificate.
func (c *Certificate) clientConfig(t testing.TB) *tls.Config {
	t.Helper()
	if c == nil {
		return nil
	}
	pair, err := tls.X509KeyPair([]byte(c.PEM), []byte(c.KeyPEM))
	must(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(pair.Leaf)
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}, ServerName: c.host}
}

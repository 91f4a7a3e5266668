// Package pki makes the certificates of tests.
package pki

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// Subject says whom a certificate is for. It serves servers and clients alike.
type Subject struct {
	Name   string
	Groups []string
	// Hosts are host names and IP addresses.
	Hosts []string
	// NotBefore and NotAfter default to an hour ago and a month from now.
	NotBefore, NotAfter time.Time
}

// Pair is a certificate and its key.
type Pair struct {
	TLS         tls.Certificate
	PEM, KeyPEM []byte
}

// NewAuthority makes a self-signed CA.
func NewAuthority(subject Subject) (*Pair, error) {
	template := subject.template()
	template.IsCA, template.BasicConstraintsValid = true, true
	template.KeyUsage |= x509.KeyUsageCertSign
	return sign(template, nil)
}

// Issue makes a certificate that p, an authority, vouches for.
func (p *Pair) Issue(subject Subject) (*Pair, error) {
	template := subject.template()
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth}
	return sign(template, &p.TLS)
}

// Pool trusts p alone.
func (p *Pair) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(p.TLS.Leaf)
	return pool
}

func (s Subject) template() *x509.Certificate {
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: s.Name, Organization: s.Groups},
		NotBefore: cmp.Or(s.NotBefore, time.Now().Add(-time.Hour)),
		NotAfter:  cmp.Or(s.NotAfter, time.Now().AddDate(0, 1, 0)),
		KeyUsage:  x509.KeyUsageDigitalSignature,
	}
	for _, host := range s.Hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if host != "" {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return template
}

// sign takes a nil signer for a certificate that signs itself.
func sign(template *x509.Certificate, signer *tls.Certificate) (*Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	signer = cmp.Or(signer, &tls.Certificate{Leaf: template, PrivateKey: key})
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	pair := &Pair{
		PEM:    pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		KeyPEM: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}
	pair.TLS, err = tls.X509KeyPair(pair.PEM, pair.KeyPEM)
	return pair, err
}

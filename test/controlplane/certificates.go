package controlplane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const frontProxy = "front-proxy"

type authority struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// keyPair is a certificate and its key, in PEM.
type keyPair struct{ certificate, key []byte }

func newAuthority(name string) (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: name}, key)
	return &authority{certificate, key}, err
}

func (a *authority) pem() []byte { return encode(a.certificate.Raw) }

func encode(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der})
}

// issue signs a certificate that serves for a client, and for a server on loopback.
func (a *authority) issue(name string, groups ...string) (keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return keyPair{}, err
	}
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:     pkix.Name{CommonName: name, Organization: groups},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().AddDate(0, 1, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}, a.certificate, key.Public(), a.key)
	if err != nil {
		return keyPair{}, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	return keyPair{encode(der), keyPEM}, err
}

func (c *Cluster) writeCertificates() error {
	ca, caErr := newAuthority("kubernetes")
	proxyCA, proxyCAErr := newAuthority("front-proxy-ca")
	if err := errors.Join(caErr, proxyCAErr); err != nil {
		return err
	}
	c.ca = ca

	server, serverErr := ca.issue("kube-apiserver")
	proxy, proxyErr := proxyCA.issue(frontProxy)
	tokenKey, tokenErr := keyutil.MakeEllipticPrivateKeyPEM()
	err := errors.Join(serverErr, proxyErr, tokenErr)
	for name, data := range map[string][]byte{
		"ca.crt": ca.pem(), "apiserver.crt": server.certificate, "apiserver.key": server.key,
		"proxy-ca.crt": proxyCA.pem(), "proxy.crt": proxy.certificate, "proxy.key": proxy.key,
		"tokens.key": tokenKey,
	} {
		err = errors.Join(err, os.WriteFile(c.path(name), data, 0o600))
	}
	return err
}

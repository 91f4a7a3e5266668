package controlplane

import (
	"errors"
	"os"

	"k8s.io/client-go/util/keyutil"

	"example.com/queue-metrics-adapter/test/pki"
)

const frontProxy = "front-proxy"

func (c *Cluster) writeCertificates() error {
	ca, caErr := pki.NewAuthority(pki.Subject{Name: "kubernetes"})
	proxyCA, proxyCAErr := pki.NewAuthority(pki.Subject{Name: "front-proxy-ca"})
	if err := errors.Join(caErr, proxyCAErr); err != nil {
		return err
	}
	c.ca = ca

	server, serverErr := ca.Issue(pki.Subject{Name: "kube-apiserver", Hosts: []string{"127.0.0.1"}})
	proxy, proxyErr := proxyCA.Issue(pki.Subject{Name: frontProxy})
	tokenKey, tokenErr := keyutil.MakeEllipticPrivateKeyPEM()
	err := errors.Join(serverErr, proxyErr, tokenErr)
	if err != nil {
		return err
	}
	for name, data := range map[string][]byte{
		"ca.crt": ca.PEM, "apiserver.crt": server.PEM, "apiserver.key": server.KeyPEM,
		"proxy-ca.crt": proxyCA.PEM, "proxy.crt": proxy.PEM, "proxy.key": proxy.KeyPEM,
		"tokens.key": tokenKey,
	} {
		err = errors.Join(err, os.WriteFile(c.path(name), data, 0o600))
	}
	return err
}

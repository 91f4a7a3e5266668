package e2e

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/queue-metrics-adapter/test/brokers"
	"example.com/queue-metrics-adapter/test/controlplane"
	"example.com/queue-metrics-adapter/test/kubelet"
	"example.com/queue-metrics-adapter/test/pki"
)

const certifiedHost = "queue-metrics-adapter.certified.svc"

func TestCertificatesHealAndRenewWithoutAFailedRead(t *testing.T) {
	t.Parallel()
	cluster := ownCluster(t)
	shop := newShop(t, cluster, newBus(t, "certificate"))
	release := newRelease(t, cluster, "queue-metrics-adapter", "certified")
	values := shop.values(t, "certified")
	must(t, release.Install(t.Context(), values))
	must(t, release.AwaitReady(t.Context()))
	must(t, cluster.AwaitValue(t.Context(), shop.path, 5))
	keepReading(t, shop, release)

	secrets := cluster.Client.CoreV1().Secrets("certified")
	put := func(name string, data map[string][]byte) {
		t.Helper()
		secret, err := secrets.Get(t.Context(), name, metav1.GetOptions{})
		must(t, err)
		secret.Data = data
		_, err = secrets.Update(t.Context(), secret, metav1.UpdateOptions{})
		must(t, err)
	}
	awaitCA := func(accept func(ca []byte) bool) (ca []byte) {
		t.Helper()
		await(t, func() error {
			secret, err := secrets.Get(t.Context(), "queue-metrics-adapter-ca", metav1.GetOptions{})
			if ca = secret.Data["ca.crt"]; err == nil && !accept(ca) {
				err = fmt.Errorf("the Secret's CA is %q", ca)
			}
			return err
		})
		return ca
	}
	awaitSignedBy := func(ca []byte) {
		t.Helper()
		await(t, func() error {
			var failures []error
			for _, pod := range release.Pods() {
				failures = append(failures, handshake(pod, certifiedHost, ca))
			}
			return errors.Join(failures...)
		})
	}

	t.Log("two replicas that started together agree on one CA")
	first := awaitCA(func(ca []byte) bool { return len(ca) > 0 })
	awaitSignedBy(first)
	if made := strings.Count(release.Logs(), "Made a new CA"); made != 1 || len(release.Pods()) != 2 {
		t.Fatalf("%d pods made %d CAs, want 2 pods and 1 CA", len(release.Pods()), made)
	}

	t.Log("a wiped Secret is restored")
	put("queue-metrics-adapter-ca", nil)
	awaitCA(func(ca []byte) bool { return bytes.Equal(ca, first) })

	t.Log("an ageing CA is rolled over")
	ageing := ageingCA(t)
	put("queue-metrics-adapter-ca", ageing)
	second := awaitCA(func(ca []byte) bool { return !bytes.Equal(ca, ageing["ca.crt"]) })
	awaitSignedBy(second)

	t.Log("a rolling upgrade keeps the CA")
	must(t, release.Upgrade(t.Context(), values, "podLabels: {upgraded: 'yes'}"))
	must(t, release.AwaitReady(t.Context()))
	awaitSignedBy(second)

	t.Log("an upgrade moves to a certificate of the user's own")
	own := func() map[string][]byte {
		certificate := brokers.NewCertificate(t, certifiedHost)
		return map[string][]byte{"tls.crt": []byte(certificate.PEM), "tls.key": []byte(certificate.KeyPEM), "ca.crt": []byte(certificate.PEM)}
	}
	supplied := own()
	_, err := secrets.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "own"}, Data: supplied}, metav1.CreateOptions{})
	must(t, err)
	must(t, release.Upgrade(t.Context(), values, "tls: {mode: existingSecret, secretName: own}"))
	must(t, release.AwaitReady(t.Context()))
	awaitSignedBy(supplied["ca.crt"])

	t.Log("which is reloaded when it is renewed, under another CA")
	supplied = own()
	put("own", supplied)
	awaitSignedBy(supplied["ca.crt"])
	if pods := len(release.AllPods()); pods != 6 {
		t.Errorf("there were %d pods, want 2 for the install and for each upgrade", pods)
	}
}

// keepReading fails the test for each read that fails from now on. The API server keeps its
// connection, so it also checks that a new one to any ready pod would be trusted.
func keepReading(t *testing.T, shop *shop, release *controlplane.Release) {
	ctx, stop := context.WithCancel(context.Background())
	var reader sync.WaitGroup
	t.Cleanup(func() {
		stop()
		reader.Wait()
	})
	check := func() error {
		if value, err := shop.cluster.Read(ctx, shop.path); err != nil || value != 5 {
			return errors.Join(fmt.Errorf("read %v, want 5", value), err)
		}
		for _, pod := range release.Pods() {
			if !pod.Ready() {
				continue
			}
			service, err := shop.cluster.APIService(ctx, controlplane.ExternalAPI)
			if err != nil {
				return err
			}
			err = handshake(pod, certifiedHost, service.Spec.CABundle)
			if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
				return fmt.Errorf("the caBundle doesn't vouch for %s: %w", pod.Name, err)
			}
		}
		return nil
	}
	reader.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			if err := check(); err != nil && ctx.Err() == nil {
				t.Errorf("at %s: %v", time.Now().Format(time.TimeOnly), err)
			}
		}
	})
}

// handshake connects to the pod's secure port. With no host, it accepts any certificate.
func handshake(pod *kubelet.Pod, host string, caBundle []byte) error {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(caBundle)
	connection, err := tls.DialWithDialer(&net.Dialer{Timeout: 10 * time.Second}, "tcp", pod.SecureAddress(),
		&tls.Config{ServerName: host, RootCAs: roots, InsecureSkipVerify: host == ""})
	if err != nil {
		return err
	}
	return connection.Close()
}

// ageingCA is the data of a Secret whose CA has a day of its ten years left.
func ageingCA(t *testing.T) map[string][]byte {
	t.Helper()
	ca, err := pki.NewAuthority(pki.Subject{Name: "ageing", NotBefore: time.Now().AddDate(-10, 0, 0), NotAfter: time.Now().AddDate(0, 0, 1)})
	must(t, err)
	return map[string][]byte{"ca.crt": ca.PEM, "ca.key": ca.KeyPEM}
}

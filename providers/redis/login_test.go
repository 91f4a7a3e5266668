package redis_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"example.com/queue-metrics-adapter/providers/fault"
	"example.com/queue-metrics-adapter/test/brokers"
	"example.com/queue-metrics-adapter/test/process"
)

func TestAWrongSettingIsNeverZero(t *testing.T) {
	t.Parallel()
	server := brokers.StartRedis(t, brokers.RedisOptions{Password: "s3cret"})
	server.SetUser(t, "unselecting", "s3cret", leastRules+" -select")
	web := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(web.Close)
	for name, c := range map[string]struct {
		source string
		reason fault.Reason
		text   string
	}{
		"no password":          {host(server), fault.Unauthorized, "without a password"},
		"user alone":           {host(server) + ", username: nobody", fault.Unauthorized, `user "nobody"`},
		"a word as password":   {host(server) + ", password: password", fault.Unauthorized, "(WRONGPASS)"},
		"the user as password": {host(server) + ", username: user, password: user", fault.Unauthorized, `refused user "user"`},
		"no such database":     {host(server) + ", password: s3cret, database: 99", fault.InvalidConfig, "no such database"},
		"may not select":       {host(server) + ", username: unselecting, password: s3cret, database: 1", fault.Unauthorized, "'select'"},
		"not a cluster":        {host(server) + ", password: s3cret, cluster: true", fault.InvalidConfig, "Remove cluster: true"},
		"not Redis":            {fmt.Sprintf("host: '%s', password: s3cret", web.Listener.Addr()), fault.BadReply, "isn't Redis's"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := start(t, c.source, jobs)
			a.Only(t, "jobs")
			// It must stay so on later tries, which might reuse a connection that was only half set up.
			a.Failure(t, "jobs", c.reason, c.text)
			a.AwaitRequests(t, 6)
		})
	}
}

func TestTLSWithClientCertificates(t *testing.T) {
	t.Parallel()
	certificate, stranger := brokers.NewCertificate(t, "127.0.0.1"), brokers.NewCertificate(t, "127.0.0.1")
	server := brokers.StartRedis(t, brokers.RedisOptions{TLS: certificate, ClientCertificates: true})
	server.Push(t, "jobs", 3)
	trusting := fmt.Sprintf("tls: true, ca: %q", certificate.PEM)
	presenting := func(cert, key *brokers.Certificate) string {
		return fmt.Sprintf("%s, %s, cert: %q, key: %q", host(server), trusting, cert.PEM, key.KeyPEM)
	}

	start(t, presenting(certificate, certificate), jobs).Value(t, "jobs", 3)
	start(t, presenting(stranger, stranger), jobs).Failure(t, "jobs", fault.Unreachable, "tls, cert and key")
	start(t, presenting(certificate, stranger), jobs).Failure(t, "jobs", fault.InvalidConfig, "its private key")
	start(t, host(server)+", "+trusting, jobs).Failure(t, "jobs", fault.Unreachable, "tls, cert and key")
	start(t, host(server), jobs).Failure(t, "jobs", fault.Unreachable, "tls, cert and key")
	start(t, host(server)+", tls: true", jobs).Failure(t, "jobs", fault.Unreachable, "can't be trusted", "under ca")
	start(t, host(server)+", tls: true, ca: /etc/ca.pem", jobs).Failure(t, "jobs", fault.InvalidConfig, "holds no certificate")
	start(t, fmt.Sprintf("host: 'localhost:%d', %s", server.Port, trusting), jobs).Failure(t, "jobs", fault.Unreachable, "can't be trusted", "localhost")
}

// A server without HELLO, as before Redis 6, quotes the command's arguments when it refuses it.
func TestAServerWithoutHello(t *testing.T) {
	t.Parallel()
	server := brokers.StartRedis(t, brokers.RedisOptions{Password: "s3cret", Config: []string{`rename-command HELLO ""`}})
	server.Push(t, "jobs", 3)
	a := start(t, host(server)+", password: s3cret", jobs)
	a.Value(t, "jobs", 3)
	server.Do(t, "REPLICAOF", "127.0.0.1", process.Port(t))
	a.Failure(t, "jobs", fault.Unreachable, "is a replica")
}

package faults

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"example.com/queue-metrics-adapter/test/azuresim"
	"example.com/queue-metrics-adapter/test/brokers"
)

func busByKey(value string) string {
	return "{serviceBus: {connectionString: " + value + "}}"
}

func TestARotatedKeyFailsNoRead(t *testing.T) {
	t.Parallel()
	for name, store := range map[string]func(s *scene, connection string) string{
		"vault": func(s *scene, connection string) string { return s.inVault("bus", connection) },
		"file": func(s *scene, connection string) string {
			return fmt.Sprintf("{file: %q}", s.write("bus", connection+"\n"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			a := s.start(setup{source: busByKey(store(s, s.bus.ConnectionString())), env: s.chartEnv(), patient: true})
			a.keepReading("orders")
			store(s, s.bus.RotateKey(azuresim.RootKey))
			a.awaitFreshRead(1)

			// The new key may be stored only some time after the old one stops working.
			late := s.bus.RotateKey(azuresim.RootKey)
			a.endure(3, s.bus.Count)
			store(s, late)
			a.awaitFreshRead(2)
			a.wantFewConnections()
		})
	}
}

func TestARedisPasswordRotatedInAVaultFailsNoRead(t *testing.T) {
	s := newScene(t)
	certificate := brokers.NewCertificate(t, "127.0.0.1")
	redis := brokers.StartRedis(t, brokers.RedisOptions{TLS: certificate, Password: azuresim.NewSecret()})
	rotate := func() string {
		password := azuresim.NewSecret()
		redis.SetUser(t, "adapter", password, "~* +@all")
		return s.inVault("password", password)
	}
	a := s.start(setup{env: s.chartEnv(), patient: true, source: fmt.Sprintf("{redis: {host: %s, username: adapter, password: %s, tls: true, ca: %s}}",
		s.inVault("host", redis.Address), rotate(), s.inVault("ca", certificate.PEM))})
	a.keepReading("orders")
	rotate()
	redis.Push(t, "orders", 3)
	a.awaitValue("orders", 3)
}

func TestTheLastKeyStaysInUseWhileTheVaultIsDown(t *testing.T) {
	s := newScene(t)
	a := s.start(setup{source: busByKey(s.inVault("bus", s.bus.ConnectionString())), env: s.chartEnv(), patient: true})
	a.keepReading("orders")
	s.vault.SetFault(azuresim.Fault{Status: http.StatusServiceUnavailable})
	// A refusal sends the adapter to the vault, five minutes early.
	s.bus.SetFault(azuresim.Fault{Status: http.StatusUnauthorized, Times: 1})
	a.endure(12, s.vault.Count)
	a.awaitFreshRead(1)
}

func TestPeersThatQuoteASecretLeakNothing(t *testing.T) {
	s := newScene(t)
	connection := s.bus.ConnectionString()
	_, key, _ := strings.Cut(connection, "SharedAccessKey=")
	s.bus.SetFault(azuresim.Fault{Status: http.StatusUnauthorized, Body: "<Error><Code>401</Code><Detail>Key " + key + " is wrong.</Detail></Error>"})
	s.start(setup{source: busByKey(s.inVault("bus", connection)), env: s.chartEnv()}).awaitError("Unauthorized", "Key [hidden] is wrong")
}

// Key Vault's SDK really panics on this challenge, inside the provider's call to connect.
func TestAPanicIsABadReplyWithOneStackInTheLog(t *testing.T) {
	s := newScene(t)
	s.vault.SetChallenge(`Bearer authorization="https://login.microsoftonline.com", resource="https://vault.azure.net"`)
	a := s.start(setup{source: busByKey(s.inVault("bus", s.bus.ConnectionString())), env: s.chartEnv()})
	a.awaitError("BadReply", "panic", "contoso.vault.azure.net")
	a.endure(2, s.vault.Count)
	if log := a.process.Output(); strings.Count(log, "Recovered from a panic") != 1 || !strings.Contains(log, "challenge_policy.go") {
		t.Errorf("want one stack in the log:\n%s", log)
	}

	s.vault.SetChallenge("")
	a.awaitValue("orders", 40)
}

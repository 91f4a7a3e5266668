package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"example.com/queue-metrics-adapter/providers"
	"example.com/queue-metrics-adapter/providers/credentials"
	"example.com/queue-metrics-adapter/providers/fault"
)

// sentinelTimeout is short, so that a Sentinel that hangs leaves time for the others.
const sentinelTimeout = 3 * time.Second

// sentinels finds the master. It asks in every round, because a master that has been replaced goes
// on calling itself one for a while, with keys that no longer change. go-redis's failover client
// relies on catching the announcement instead.
type sentinels struct {
	masterName string
	endpoints  []endpoint
	tls        *tls.Config
	lease      *credentials.Lease

	mu sync.Mutex
	// current is connected to endpoints[next], which is asked until it fails.
	current *session
	next    int
}

func newSentinels(ctx context.Context, settings *Sentinel, lease *credentials.Lease, tlsConfig *tls.Config) (*sentinels, error) {
	username, usernameErr := lease.Value(ctx, settings.Username)
	password, passwordErr := lease.Password(ctx, settings.Password)
	s := &sentinels{masterName: settings.MasterName, tls: tlsConfig, lease: lease}
	for _, address := range settings.Addresses {
		host, port, _ := splitAddress(address)
		s.endpoints = append(s.endpoints, endpoint{
			address: joinAddress(host, cmp.Or(port, defaultSentinelPort)), knownAs: host, username: username, password: password,
		})
	}
	return s, cmp.Or(usernameErr, passwordErr)
}

// master returns the master's address, and the host of the Sentinel that gave it.
func (s *sentinels) master(ctx context.Context, round providers.Round) (address, knownAs string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var telling error
	for range s.endpoints {
		target := s.endpoints[s.next]
		if s.current == nil {
			s.current = newSession(target, peer{name: "Redis Sentinel " + target.address, user: target.user(), loginFix: sentinelFix, lease: s.lease}, s.tls, 0)
		}
		if address, err = s.ask(ctx, round); err == nil {
			return address, target.knownAs, nil
		}
		// A Sentinel's refusal says more than another's silence.
		if telling == nil || fault.Is(telling, fault.Unreachable) {
			telling = err
		}
		s.close()
		s.next = (s.next + 1) % len(s.endpoints)
	}
	return "", "", telling
}

func (s *sentinels) ask(ctx context.Context, round providers.Round) (string, error) {
	defer context.AfterFunc(ctx, s.current.close)()
	ctx, cancel := context.WithTimeout(ctx, sentinelTimeout)
	defer cancel()
	server := s.current.peer
	question := goredis.NewCmd(ctx, "sentinel", "get-master-addr-by-name", s.masterName)
	if _, err := s.current.send(ctx, round, question); err != nil {
		return "", server.failure(cmp.Or(ctx.Err(), err))
	}
	master, err := question.StringSlice()
	switch {
	case errors.Is(err, goredis.Nil), err == nil && len(master) != 2:
		return "", fault.New(fault.InvalidConfig, "%s monitors no master called %q", server.name, s.masterName).
			WithFix("Set sentinel.masterName to a name that SENTINEL MASTERS shows.")
	case hasCode(err, "ERR unknown command"):
		return "", fault.New(fault.InvalidConfig, "%s is not a Sentinel", server.name).
			WithFix("Give the Sentinels' port, usually %d, under sentinel.addresses.", defaultSentinelPort)
	case err != nil:
		return "", server.failure(err)
	}
	return net.JoinHostPort(master[0], master[1]), nil
}

func (s *sentinels) close() {
	if s.current != nil {
		s.current.close()
		s.current = nil
	}
}

package redis

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"example.com/queue-metrics-adapter/providers"
)

// endpoint is where to connect, and as whom.
type endpoint struct {
	address string
	// knownAs is the host in the configuration that led to the address.
	knownAs            string
	username, password string
}

func (e endpoint) user() string {
	switch {
	case e.username != "":
		return fmt.Sprintf("user %q", e.username)
	case e.password != "":
		return "the default user"
	default:
		return "the default user without a password"
	}
}

var errClosed = errors.New("the session was closed")

// session is a go-redis client that does nothing unasked: the poller owns retries.
type session struct {
	endpoint endpoint
	peer     peer
	redis    goredis.UniversalClient
	life     context.Context
	// inexactLag is set once a server that may overstate a stream's lag has been met.
	inexactLag atomic.Bool
	// close ends the connections, and with them any dial or read under way. It may be called again.
	close func()
}

func newSession(target endpoint, server peer, tlsConfig *tls.Config, database int) *session {
	life, end := context.WithCancel(context.Background())
	s := &session{endpoint: target, peer: server, life: life}
	options := &goredis.UniversalOptions{
		Addrs: []string{target.address}, DB: database, IsClusterMode: server.cluster, TLSConfig: tlsConfig,
		Username: target.username, Password: target.password, AuthEmptyPassword: target.username != "",
		Dialer: func(ctx context.Context, _, address string) (net.Conn, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(life, cancel)()
			conn, err := dial(ctx, address, target.knownAs, tlsConfig)
			if err != nil {
				return nil, err
			}
			return bound(conn), nil
		},
		OnConnect: s.noteVersion,
		Protocol:  2, DisableIdentity: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
		// Two redirects follow a key that has moved and is moving again.
		MaxRetries: -1, DialerRetries: 1, MaxRedirects: 2,
		ContextTimeoutEnabled: true, DialTimeout: providers.RequestTimeout, ReadTimeout: providers.RequestTimeout,
		PoolSize: 8, PipelinePoolSize: -1,
	}
	s.redis = goredis.NewUniversalClient(options)
	s.close = sync.OnceFunc(func() {
		end()
		s.redis.Close()
	})
	return s
}

func (s *session) closed() bool { return s.life.Err() != nil }

// send makes one round trip, and returns when it began. Unless the connection as a whole failed,
// each command then holds its own reply or error. Commands are untyped, since go-redis's typed
// ones read what is absent as 0.
func (s *session) send(ctx context.Context, round providers.Round, commands ...*goredis.Cmd) (at time.Time, err error) {
	err = round.Request(ctx, func(ctx context.Context) error {
		pipeline := s.redis.Pipeline()
		for _, command := range commands {
			_ = pipeline.Process(ctx, command) // only queues it
		}
		at = time.Now()
		_, err := pipeline.Exec(ctx)
		if cluster, ok := s.redis.(*goredis.ClusterClient); ok {
			// One node's failure is not the others'.
			if slices.ContainsFunc(commands, func(c *goredis.Cmd) bool { return isBroken(c.Err()) }) {
				cluster.ReloadState(ctx)
			}
			return nil
		}
		if isBroken(err) {
			return s.peer.failure(err)
		}
		return nil
	})
	if s.closed() {
		return at, errClosed
	}
	return at, err
}

// keyCommand tells a cluster client which of the command's arguments is the key.
func keyCommand(ctx context.Context, keyPosition int8, args ...any) *goredis.Cmd {
	command := goredis.NewCmd(ctx, args...)
	command.SetFirstKeyPos(keyPosition)
	return command
}

// field finds a value in a reply of alternating names and values. It is nil when absent.
func field(reply any, name string) any {
	pairs, _ := reply.([]any)
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i] == name {
			return pairs[i+1]
		}
	}
	return nil
}

package brokers

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// Relay stands between a client and a server, to count what passes or to hold it up.
type Relay struct {
	// Address is where clients connect.
	Address string

	hanging                         atomic.Bool
	connections, open, turns, drops atomic.Int64
}

// StartRelay relays TCP connections to the address.
func StartRelay(t testing.TB, address string) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	r := &Relay{Address: listener.Addr().String()}
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.connections.Add(1)
			running.Go(func() { r.relay(t.Context(), client, address) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	return r
}

// Hang makes the relay swallow what clients send, or pass it on again.
func (r *Relay) Hang(on bool) { r.hanging.Store(on) }

// Swallowed counts the writes that Hang has kept from the server.
func (r *Relay) Swallowed() int64 { return r.drops.Load() }

// Connections counts the connections accepted.
func (r *Relay) Connections() int64 { return r.connections.Load() }

// Open counts the connections that have yet to close.
func (r *Relay) Open() int64 { return r.open.Load() }

// Turns counts the times that a client spoke first, or after the server. For HTTP that is its requests.
func (r *Relay) Turns() int64 { return r.turns.Load() }

func (r *Relay) relay(ctx context.Context, client net.Conn, address string) {
	r.open.Add(1)
	defer r.open.Add(-1)
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer context.AfterFunc(ctx, func() { client.Close() })()

	var clientSpokeLast, hung atomic.Bool
	var replies sync.WaitGroup
	replies.Go(func() {
		forward(client, server, func() bool {
			clientSpokeLast.Store(false)
			return true
		})
		if !hung.Load() { // or the server's idle timeout would end the hang
			client.Close()
		}
	})
	forward(server, client, func() bool {
		if r.hanging.Load() {
			hung.Store(true)
			r.drops.Add(1)
			return false
		}
		if !clientSpokeLast.Swap(true) {
			r.turns.Add(1)
		}
		return true
	})
	server.Close()
	replies.Wait()
}

// forward copies each read that pass allows, until from ends.
func forward(to, from net.Conn, pass func() bool) {
	buffer := make([]byte, 1<<20)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if pass() {
			_, _ = to.Write(buffer[:n]) // a failure shows in the other direction's read
		}
	}
}

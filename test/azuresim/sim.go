// Package azuresim simulates, at the wire, the Service Bus management API, Entra ID, managed
// identity and Key Vault. It answers every host itself and forwards nothing.
//
//	sim := azuresim.New()
//	bus := sim.Namespace("contoso.servicebus.windows.net")
//	bus.SetQueue("orders", azuresim.Counts{Active: 40})
//
// A Sim is an http.RoundTripper that needs no sockets, and so works inside testing/synctest.
// Listen serves it on loopback to other processes. Everything is safe for concurrent use.
package azuresim

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing/iotest"
)

// Marker is part of every key, secret and token that the simulator makes, so that a test can look
// for leaks with one search.
const Marker = "PlantedSecret000"

// NewSecret returns a fresh secret that holds Marker and, like a real key, needs escaping in a URL.
func NewSecret() string {
	return Marker + "+/" + rand.Text()[:25] + "="
}

// Sim is one simulated Azure.
type Sim struct {
	issuer *issuer
	node   *Node

	mu       sync.Mutex
	services map[string]service
}

// service answers for one host.
type service interface {
	answer(*http.Request) (reply, error)
	gone() bool
}

type reply struct {
	status int
	header http.Header
	body   []byte
	// cut breaks the connection halfway through the body.
	cut bool
}

// New returns an Azure with nothing in it. Under synctest, call it inside the bubble.
func New() *Sim {
	s := &Sim{issuer: newIssuer(), services: map[string]service{}}
	s.node = &Node{issuer: s.issuer, header: NewSecret()}
	return s
}

// at returns the service of a host, and makes it if there is none.
func at[S service](s *Sim, host string, create func(host string) S) S {
	s.mu.Lock()
	defer s.mu.Unlock()
	host = hostKey(host)
	existing, ok := s.services[host].(S)
	if !ok {
		existing = create(host)
		s.services[host] = existing
	}
	return existing
}

func hostKey(host string) string {
	return strings.ToLower(strings.TrimSuffix(host, ":443"))
}

func (s *Sim) find(host string) service {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.services[hostKey(host)]
}

func (s *Sim) answer(r *http.Request) (reply, error) {
	var body []byte
	if r.Body != nil {
		// A server notices that its client has left only once the body has been read.
		body, _ = io.ReadAll(io.LimitReader(r.Body, 1<<20))
		_ = r.Body.Close()
	}
	r = r.Clone(r.Context())
	r.Body = io.NopCloser(bytes.NewReader(body))
	if r.Host == "" {
		r.Host = r.URL.Host
	}
	if err := r.Context().Err(); err != nil {
		return reply{}, err
	}
	if r.URL.Path == nodePath || r.URL.Path == appServicePath {
		return s.node.answer(r)
	}
	if target := s.find(r.Host); target != nil {
		return target.answer(r)
	}
	return reply{}, &net.OpError{Op: "dial", Net: "tcp", Err: &net.DNSError{Err: "no such host", Name: r.Host, IsNotFound: true}}
}

// RoundTrip implements http.RoundTripper. A hang ends with the request's context.
func (s *Sim) RoundTrip(r *http.Request) (*http.Response, error) {
	answer, err := s.answer(r)
	if err != nil {
		return nil, err
	}
	var body io.Reader = bytes.NewReader(answer.body)
	if answer.cut {
		body = io.MultiReader(io.LimitReader(body, int64(len(answer.body)/2)), iotest.ErrReader(io.ErrUnexpectedEOF))
	}
	return &http.Response{
		Status:     fmt.Sprintf("%d %s", answer.status, http.StatusText(answer.status)),
		StatusCode: answer.status,
		Proto:      "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header:        answer.header,
		Body:          io.NopCloser(body),
		ContentLength: int64(len(answer.body)),
		Request:       r,
	}, nil
}

// ServeHTTP implements http.Handler.
func (s *Sim) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer, err := s.answer(r)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	for name, values := range answer.header {
		w.Header()[name] = values
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(answer.body)))
	w.WriteHeader(answer.status)
	if answer.cut {
		answer.body = answer.body[:len(answer.body)/2]
	}
	_, _ = w.Write(answer.body)
}

func newReply(status int, contentType string, body []byte) reply {
	return reply{status: status, header: http.Header{"Content-Type": {contentType}}, body: body}
}

func jsonReply[T any](status int, value T) reply {
	body, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return newReply(status, "application/json; charset=utf-8", body)
}

func errRefused() error {
	return &net.OpError{Op: "dial", Net: "tcp", Err: errors.New("connect: connection refused")}
}

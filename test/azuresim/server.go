package azuresim

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"example.com/queue-metrics-adapter/test/pki"
)

// Server serves a Sim on loopback, as a proxy and directly.
type Server struct {
	sim           *Sim
	authority     *pki.Pair
	caFile        string
	direct, proxy net.Listener
	tunnels       *tunnels
	servers       []*http.Server
	serving       sync.WaitGroup
	connections   atomic.Int64
}

// Listen starts a server, and writes its CA's certificate into dir. Close it after use.
func (s *Sim) Listen(dir string) (*Server, error) {
	authority, err := pki.NewAuthority(pki.Subject{Name: "Azure simulator CA"})
	if err != nil {
		return nil, err
	}
	server := &Server{sim: s, authority: authority, caFile: filepath.Join(dir, "azuresim-ca.pem")}
	if err := os.WriteFile(server.caFile, authority.PEM, 0o600); err != nil {
		return nil, err
	}
	var config net.ListenConfig
	if server.direct, err = config.Listen(context.Background(), "tcp", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	if server.proxy, err = config.Listen(context.Background(), "tcp", "127.0.0.1:0"); err != nil {
		_ = server.direct.Close()
		return nil, err
	}
	server.tunnels = &tunnels{addr: server.proxy.Addr(), opened: make(chan net.Conn), closed: make(chan struct{})}
	secure := &tls.Config{GetCertificate: server.certificate, MinVersion: tls.VersionTLS12}
	server.serve(tls.NewListener(server.direct, secure), s)
	server.serve(tls.NewListener(server.tunnels, secure), s)
	server.serve(server.proxy, http.HandlerFunc(server.serveProxy))
	return server, nil
}

func (s *Server) serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	server.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			s.connections.Add(1)
		case http.StateClosed, http.StateHijacked:
			s.connections.Add(-1)
		}
	}
	s.servers = append(s.servers, server)
	s.serving.Go(func() { _ = server.Serve(listener) })
}

// Close stops the server and breaks its connections.
func (s *Server) Close() {
	for _, server := range s.servers {
		_ = server.Close()
	}
	s.serving.Wait()
}

// Connections counts those that are open.
func (s *Server) Connections() int {
	return int(s.connections.Load())
}

// Env is the environment that sends all of a process's Azure traffic here, managed identity
// included. Go never uses a proxy for loopback, so other local servers are still reached.
func (s *Server) Env() []string {
	return []string{
		"HTTPS_PROXY=" + s.ProxyURL(),
		"NO_PROXY=", "no_proxy=",
		"SSL_CERT_FILE=" + s.caFile,
		"IDENTITY_ENDPOINT=" + s.ProxyURL() + appServicePath,
		"IDENTITY_HEADER=" + s.sim.node.header,
	}
}

// Addr is the direct TLS address. It serves whatever the Sim has at that host, as made by
// sim.Namespace(server.Addr()).
func (s *Server) Addr() string {
	return s.direct.Addr().String()
}

// ProxyURL is the value for HTTPS_PROXY.
func (s *Server) ProxyURL() string {
	return "http://" + s.proxy.Addr().String()
}

// CAFile is the value for SSL_CERT_FILE.
func (s *Server) CAFile() string {
	return s.caFile
}

// Transport returns a new transport that goes through the proxy and trusts its CA.
func (s *Server) Transport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyURL(&url.URL{Scheme: "http", Host: s.proxy.Addr().String()}),
		TLSClientConfig:     &tls.Config{RootCAs: s.authority.Pool(), MinVersion: tls.VersionTLS12},
		MaxIdleConnsPerHost: 64,
	}
}

// serveProxy ends every tunnel at the simulator itself.
func (s *Server) serveProxy(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect {
		s.sim.ServeHTTP(w, r)
		return
	}
	if target := s.sim.find(r.Host); target == nil || target.gone() {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n")
	select {
	case s.tunnels.opened <- conn:
	case <-s.tunnels.closed:
		_ = conn.Close()
	}
}

// tunnels is a listener whose connections come from the proxy.
type tunnels struct {
	addr   net.Addr
	opened chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (t *tunnels) Accept() (net.Conn, error) {
	select {
	case conn := <-t.opened:
		return conn, nil
	case <-t.closed:
		return nil, net.ErrClosed
	}
}

func (t *tunnels) Close() error {
	t.once.Do(func() { close(t.closed) })
	return nil
}

func (t *tunnels) Addr() net.Addr {
	return t.addr
}

// certificate vouches for whatever host a client asks for.
func (s *Server) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	pair, err := s.authority.Issue(pki.Subject{Name: "Azure simulator", Hosts: []string{"127.0.0.1", hello.ServerName}})
	if err != nil {
		return nil, err
	}
	return &pair.TLS, nil
}

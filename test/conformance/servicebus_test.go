package conformance_test

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"example.com/queue-metrics-adapter/providers/servicebus"
	"example.com/queue-metrics-adapter/test/azuresim"
	"example.com/queue-metrics-adapter/test/conformance"
	"example.com/queue-metrics-adapter/test/need"
)

// azure is one for the process, because Go reads SSL_CERT_FILE only once.
var azure struct {
	sim    *azuresim.Sim
	server *azuresim.Server
}

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "azuresim")
	if err != nil {
		panic(err)
	}
	azure.sim = azuresim.New()
	if azure.server, err = azure.sim.Listen(dir); err != nil {
		panic(err)
	}
	if err := os.Setenv("SSL_CERT_FILE", azure.server.CAFile()); err != nil {
		panic(err)
	}
	code := m.Run()
	azure.server.Close()
	os.RemoveAll(dir)
	if err := goleak.Find(); err != nil {
		panic(err)
	}
	os.Exit(code)
}

// bus is one namespace under many addresses. The simulator tells namespaces by their host, and
// each part of the suite comes through a relay of its own.
type bus struct {
	mu      sync.Mutex
	aliases []*azuresim.Namespace
	// history brings a new alias up to date.
	history []func(*azuresim.Namespace)
	depths  map[string]int64
}

func (b *bus) change(step func(*azuresim.Namespace)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.history = append(b.history, step)
	for _, alias := range b.aliases {
		step(alias)
	}
}

func (b *bus) login(address, key string) (source, credential string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if alias := azure.sim.Namespace(address); !slices.Contains(b.aliases, alias) {
		b.aliases = append(b.aliases, alias)
		for _, step := range b.history {
			step(alias)
		}
	}
	return "{connectionString: " + conformance.Credential + "}", fmt.Sprintf("Endpoint=sb://%s/;SharedAccessKeyName=adapter;SharedAccessKey=%s", address, key)
}

func (b *bus) send(_ testing.TB, queue string, n int) {
	b.mu.Lock()
	b.depths[queue] += int64(n)
	counts := azuresim.Counts{Active: b.depths[queue], DeadLetter: 100}
	b.mu.Unlock()
	b.change(func(n *azuresim.Namespace) { n.SetQueue(queue, counts) })
}

func (b *bus) rotate(*testing.T) string {
	key := azuresim.Key{Name: "adapter", Value: azuresim.NewSecret()}
	b.change(func(n *azuresim.Namespace) { n.AddKey(key) })
	return key.Value
}

func TestServiceBusConformsOnTheSimulator(t *testing.T) {
	if runtime.GOOS == "darwin" {
		need.Missing(t, "Go on macOS ignores SSL_CERT_FILE")
	}
	b := &bus{depths: map[string]int64{}}
	conformance.Run(t, conformance.Broker{
		Kind: servicebus.Kind(), Address: azure.server.Addr(), Secret: b.rotate(t), WrongSecret: azuresim.NewSecret(),
		Login: b.login, Rotate: b.rotate, Send: b.send,
		Drain:  func(t testing.TB, queue string, n int) { b.send(t, queue, -n) },
		Delete: func(_ testing.TB, queue string) { b.change(func(n *azuresim.Namespace) { n.Delete(queue) }) },
		Stop:   func() { b.change(func(n *azuresim.Namespace) { n.SetFault(azuresim.Fault{Gone: true}) }) },
		Start:  func(testing.TB) { b.change(func(n *azuresim.Namespace) { n.SetFault(azuresim.Fault{}) }) },
	})
}

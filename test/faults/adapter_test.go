package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"example.com/queue-metrics-adapter/test/azuresim"
	"example.com/queue-metrics-adapter/test/controlplane"
	"example.com/queue-metrics-adapter/test/poll"
	"example.com/queue-metrics-adapter/test/process"
)

// handful bounds the log entries that one outage may cause.
const handful = 6

// outageEntry matches warnings, errors and all that is said of a source. The API server's verbose
// lines are left out, since they follow the test's own reads.
var outageEntry = regexp.MustCompile(`(?m)^([WEF]\d{4} .*|I\d{4} .* source=.*)$`)

// setup is what differs between the scenarios' adapters.
type setup struct {
	// source is that of the metric "orders", and identity the one called default; both in YAML.
	source, identity string
	// patient keeps readings for the default maxAge. Otherwise an error shows after 3 seconds.
	patient bool
	env     []string
}

// adapter is the built binary, standalone, at its most verbose.
type adapter struct {
	*scene
	process     *process.Process
	url         string
	steadyDepth int64
	// failed is set once "orders" has shown an error, which the log must then tell of.
	failed bool
}

// start returns once the adapter is ready, and from then on checks what every scenario must keep to.
func (s *scene) start(with setup) *adapter {
	s.t.Helper()
	maxAge := 3 * time.Second
	if with.patient {
		maxAge = time.Minute
	}
	text := fmt.Sprintf(`defaults: {namespaces: [shop], interval: 1s}
sources:
  steady: {serviceBus: {connectionString: {env: STEADY}}}
  tested: %s
metrics:
  - {name: steady, source: steady, queue: steady, maxAge: 20s}
  - {name: orders, source: tested, queue: orders, maxAge: %s}
`, with.source, maxAge)
	if with.identity != "" {
		text += "identities: {default: " + with.identity + "}\n"
	}
	address := process.Address(process.Port(s.t))
	a := &adapter{scene: s, url: "http://" + address}
	a.process = process.StartFor(s.t, process.Command{
		Path: process.Adapter(s.t),
		Args: []string{"serve", "--standalone", "--config", s.write("config.yaml", text), "--listen", address, "-v=10"},
		// The simulator's variables keep managed identity away from the metadata address.
		Env:     append(append(s.server.Env(), "STEADY="+s.steady.ConnectionString()), with.env...),
		OnlyEnv: true,
	})
	a.await(a.ready)
	s.t.Cleanup(a.checkOutput)
	a.keep(a.ready)
	a.keepReading("steady")
	return a
}

func (a *adapter) get(path string) ([]byte, error) {
	client := http.Client{Timeout: time.Minute}
	response, err := client.Get(a.url + path)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	a.wantNoSecret(path, string(body))
	if err == nil && response.StatusCode != http.StatusOK {
		// The message is inside JSON.
		err = fmt.Errorf("%s: %s: %s", path, response.Status, strings.ReplaceAll(string(body), `\"`, `"`))
	}
	return body, err
}

func (a *adapter) ready() error {
	_, err := a.get("/readyz")
	return err
}

func (a *adapter) read(metric string) (int64, error) {
	body, err := a.get(controlplane.ExternalPath("shop", metric))
	if err != nil {
		return 0, err
	}
	value, err := controlplane.ParseValue(body)
	return int64(value), err
}

func (a *adapter) await(check func() error) {
	a.t.Helper()
	ctx, cancel := context.WithTimeout(a.t.Context(), controlplane.Patience)
	defer cancel()
	must(a.t, a.process.Await(ctx, check))
}

// keep fails the test if check ever fails between now and its end.
func (a *adapter) keep(check func() error) {
	poll.Keep(a.t, 200*time.Millisecond, func(context.Context) error { return check() })
}

func (a *adapter) keepReading(metric string) {
	a.keep(func() error {
		_, err := a.read(metric)
		return err
	})
}

func (a *adapter) awaitValue(metric string, want int64) {
	a.t.Helper()
	a.await(func() error {
		got, err := a.read(metric)
		if err == nil && got != want {
			err = fmt.Errorf("%s is %d, want %d", metric, got, want)
		}
		return err
	})
}

// awaitFreshRead proves that the broker is being read now, and not just remembered.
func (a *adapter) awaitFreshRead(depth int64) {
	a.t.Helper()
	a.bus.SetQueue("orders", azuresim.Counts{Active: depth})
	a.awaitValue("orders", depth)
}

// awaitError waits until "orders" fails with every part in its message, and then sees the second
// source move.
func (a *adapter) awaitError(parts ...string) {
	a.t.Helper()
	a.await(func() error {
		_, err := a.read("orders")
		if err == nil {
			return errors.New("orders has a value")
		}
		for _, part := range parts {
			if !strings.Contains(err.Error(), part) {
				return fmt.Errorf("no %q in %w", part, err)
			}
		}
		return nil
	})
	a.failed = true
	a.steadyDepth++
	a.steady.SetQueue("steady", azuresim.Counts{Active: a.steadyDepth})
	a.awaitValue("steady", a.steadyDepth)
}

// endure lets an outage last for so many more requests, which must not each be logged.
func (a *adapter) endure(requests int, count func(...azuresim.Kind) int) {
	a.t.Helper()
	until := count() + requests
	a.await(func() error {
		if n := count(); n < until {
			return fmt.Errorf("%d requests of %d", n, until)
		}
		return nil
	})
}

func (a *adapter) checkOutput() {
	if !a.process.Running() {
		a.t.Error("the adapter has exited")
	}
	if _, err := a.get("/metrics"); err != nil {
		a.t.Error(err)
	}
	log := a.process.Output()
	a.wantNoSecret("the log", log)
	entries := outageEntry.FindAllString(log, -1)
	a.t.Logf("the log says:\n%s", strings.Join(entries, "\n"))
	if len(entries) > handful || a.failed && len(entries) == 0 {
		a.t.Errorf("%d log entries, want a handful", len(entries))
	}
}

func (a *adapter) wantNoSecret(where, text string) {
	for line := range strings.Lines(text) {
		if strings.Contains(line, azuresim.Marker) || strings.Contains(line, "SharedAccessSignature sr=") {
			a.t.Errorf("a secret is in %s: %s", where, line)
		}
	}
}

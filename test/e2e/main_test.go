package e2e

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"strings"
	"testing"

	"example.com/queue-metrics-adapter/test/azuresim"
	"example.com/queue-metrics-adapter/test/controlplane"
	"example.com/queue-metrics-adapter/test/need"
)

// suite is what the tests share. It is set once, before any of them runs.
var suite struct {
	azure    *azuresim.Sim
	azureEnv []string // sends a process's Azure traffic to the simulator
	shared   *sharedInstall
	clusters chan struct{} // a slot for each cluster that may run beside the shared one
}

func TestMain(m *testing.M) {
	// Scenarios mostly wait, so the default of one for each core is too few. The command line still wins.
	if err := errors.Join(flag.Set("test.parallel", "32"), runSuite(m)); err != nil {
		log.Fatal(err)
	}
}

func runSuite(m *testing.M) error {
	dir, err := os.MkdirTemp("", "e2e")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	suite.azure = azuresim.New()
	server, err := suite.azure.Listen(dir)
	if err != nil {
		return err
	}
	defer server.Close()

	suite.azureEnv = server.Env()
	suite.shared = &sharedInstall{}
	suite.clusters = make(chan struct{}, 4)
	defer suite.shared.stop()
	m.Run()
	return nil
}

// ownCluster starts a control plane for one test. That costs CPU seconds, so put related steps in one test.
func ownCluster(t *testing.T) *controlplane.Cluster {
	t.Helper()
	suite.clusters <- struct{}{}
	t.Cleanup(func() { <-suite.clusters })
	return controlplane.StartFor(t)
}

// newRelease prepares a release whose pods reach the simulated Azure. The test fails if one of them restarts.
func newRelease(t *testing.T, cluster *controlplane.Cluster, name, namespace string) *controlplane.Release {
	t.Helper()
	return cluster.ReleaseFor(t, controlplane.ReleaseOptions{Name: name, Namespace: namespace, Env: suite.azureEnv})
}

// newBus returns a healthy, simulated Service Bus namespace, whose name no other test may use.
func newBus(t *testing.T, name string) *azuresim.Namespace {
	t.Helper()
	if runtime.GOOS == "darwin" {
		need.Missing(t, "on macOS the adapter ignores SSL_CERT_FILE, so it can't trust the simulator")
	}
	bus := suite.azure.Namespace(name + ".servicebus.windows.net")
	bus.SetFault(azuresim.Fault{})
	return bus
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await fails the test with check's last error, unless it comes to return nil.
func await(t *testing.T, check func() error) {
	t.Helper()
	must(t, controlplane.Await(t.Context(), check))
}

// kubectl returns the standard output of a call that must succeed.
func kubectl(t *testing.T, cluster *controlplane.Cluster, args ...string) string {
	t.Helper()
	out, err := cluster.Kubectl(t.Context(), args...)
	must(t, err)
	return out
}

// contains returns an error unless the text holds every part.
func contains(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("no %q in:\n%s", part, text)
		}
	}
	return nil
}

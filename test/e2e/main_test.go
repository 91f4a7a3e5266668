package e2e

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"example.com/queue-metrics-adapter/test/controlplane"
)

// suite is what the tests share. It is set once, before any of them runs.
var suite struct {
	shared   *sharedInstall
	clusters chan struct{} // a slot for each cluster that may run beside the shared one
}

func TestMain(m *testing.M) {
	// Scenarios mostly wait, so the default of one for each core is too few. The command line still wins.
	if err := flag.Set("test.parallel", "32"); err != nil {
		panic(err)
	}
	suite.shared = &sharedInstall{}
	suite.clusters = make(chan struct{}, 4)
	defer suite.shared.stop()
	m.Run()
}

// ownCluster starts a control plane for one test. That costs CPU seconds, so put related steps in one test.
func ownCluster(t *testing.T) *controlplane.Cluster {
	t.Helper()
	suite.clusters <- struct{}{}
	t.Cleanup(func() { <-suite.clusters })
	return controlplane.StartFor(t)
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

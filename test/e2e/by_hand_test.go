package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/queue-metrics-adapter/test/controlplane"
	"example.com/queue-metrics-adapter/test/kubelet"
	"example.com/queue-metrics-adapter/test/process"
)

func TestInstallPageWorksAsWrittenWithoutHelm(t *testing.T) {
	t.Parallel()
	cluster, adapter, folder := ownCluster(t), process.Adapter(t), t.TempDir()
	shop := newShop(t, cluster, newBus(t, "by-hand"))
	cluster.Node.Load("registry.example.com/queue-metrics-adapter", kubelet.Image{Binary: adapter, Env: suite.azureEnv})
	must(t, os.Symlink(adapter, filepath.Join(folder, "queue-metrics-adapter")))
	must(t, os.WriteFile(filepath.Join(folder, "connection-string.txt"), []byte(shop.bus.ConnectionString()+"\n"), 0o600))
	must(t, os.WriteFile(filepath.Join(folder, "config.yaml"), []byte(busConfig("shop", "{secretKeyRef: {name: bus, key: connection}}", ordersMetric)), 0o600))

	root, err := process.Root()
	must(t, err)
	page, err := os.ReadFile(filepath.Join(root, "docs", "install.md"))
	must(t, err)
	runBlockAfter := func(words string) {
		t.Helper()
		_, text, _ := strings.Cut(string(page), words)
		_, text, _ = strings.Cut(text, "```sh\n")
		script, _, found := strings.Cut(text, "```")
		if !found {
			t.Fatalf("the page has no commands after %q", words)
		}
		_, err := cluster.Run(t.Context(), "sh", "-ec", `cd "$0"; PATH="$0:$PATH"; `+script, folder)
		must(t, err)
	}

	before := inventory(t, cluster)
	runBlockAfter("## Without Helm")
	must(t, cluster.AwaitValue(t.Context(), shop.path, 5))

	t.Log("standalone reads the same Secret, given a kubeconfig")
	address := process.Address(process.Port(t))
	process.StartFor(t, process.Command{Path: adapter, Dir: folder, Env: suite.azureEnv, Args: []string{
		"serve", "--standalone", "--config=config.yaml", "--listen=" + address, "--kubeconfig=" + cluster.Kubeconfig, "-n", "autoscaling",
	}})
	awaitReply(t, address, controlplane.ExternalPath("shop", "orders"), `"value":"5"`)

	t.Log("what a deleted namespace leaves behind can be cleared")
	kubectl(t, cluster, "delete", "namespace", "autoscaling", "--wait=false")
	runBlockAfter("Uninstall before you delete the namespace")
	awaitInventory(t, cluster, before)
}

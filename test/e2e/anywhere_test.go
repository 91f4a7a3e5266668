package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/queue-metrics-adapter/test/controlplane"
	"example.com/queue-metrics-adapter/test/need"
	"example.com/queue-metrics-adapter/test/process"
)

func TestHelmInstallsAnywhereAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	cluster := ownCluster(t)
	shop := newShop(t, cluster, newBus(t, "helm"))

	for _, place := range []struct{ release, namespace string }{
		{"queue-metrics-adapter", "default"},
		{"metrics", "kube-system"},
		{strings.Repeat("long-", 10) + "est", "platform"}, // as long as Helm allows
	} {
		t.Run(place.namespace, func(t *testing.T) {
			values := shop.values(t, place.namespace)
			upgraded := shop.values(t, place.namespace, "{name: poison, queue: orders, count: deadLetter}")
			release := newRelease(t, cluster, place.release, place.namespace)
			before := inventory(t, cluster)

			must(t, release.Install(t.Context(), values))
			awaitVerifiedService(t, cluster, release)
			shop.scales(t)

			old := release.Pods()
			must(t, release.Upgrade(t.Context(), upgraded, "replicas: 1\npodLabels: {upgraded: 'yes'}"))
			must(t, release.AwaitReady(t.Context()))
			if slices.Contains(old, release.Pods()[0]) {
				t.Error("the upgrade replaced no pod")
			}
			must(t, cluster.AwaitValue(t.Context(), controlplane.ExternalPath("shop", "poison"), 100))

			must(t, release.Uninstall(t.Context()))
			awaitInventory(t, cluster, before)
		})
		if t.Failed() {
			return // the next release would find the API taken
		}
	}
}

func TestRenderedManifestsInstallWithoutHelm(t *testing.T) {
	t.Parallel()
	cluster := ownCluster(t)
	shop := newShop(t, cluster, newBus(t, "rendered"))

	applied := t.Run("kubectl apply", func(t *testing.T) {
		release := newRelease(t, cluster, "rendered", "gitops")
		manifests, err := release.Template(t.Context(), shop.values(t, "gitops"))
		must(t, err)
		before := inventory(t, cluster)

		must(t, cluster.Apply(t.Context(), manifests))
		awaitVerifiedService(t, cluster, release)
		must(t, cluster.Apply(t.Context(), manifests)) // as each sync does
		must(t, contains(strings.Join(inventory(t, cluster), " "), "auth-reader", "auth-delegator", controlplane.ExternalAPI))
		shop.scales(t)
		must(t, cluster.Delete(t.Context(), manifests))
		awaitInventory(t, cluster, before)
	})
	if !applied {
		return
	}

	t.Run("kustomize moves the namespace", func(t *testing.T) {
		const namespace = "autoscaling" // the recipe's; the chart is rendered for another
		release := newRelease(t, cluster, "queue-metrics-adapter", "default")
		rendered, err := release.Template(t.Context(), shop.values(t, namespace))
		must(t, err)
		release.Namespace = namespace

		root, err := process.Root()
		must(t, err)
		folder := t.TempDir()
		must(t, os.CopyFS(folder, os.DirFS(filepath.Join(root, "manifests", "kustomize"))))
		must(t, os.WriteFile(filepath.Join(folder, "adapter.yaml"), []byte(rendered), 0o600))
		before := inventory(t, cluster)

		kubectl(t, cluster, "apply", "--server-side", "-k", folder)
		awaitVerifiedService(t, cluster, release)
		shop.scales(t)

		// The standalone program names the same objects as kubectl's built-in one, or this would miss some.
		built, err := cluster.Run(t.Context(), need.Program(t, "kustomize"), "build", folder)
		must(t, err)
		must(t, cluster.Delete(t.Context(), built))
		awaitInventory(t, cluster, before)
	})
}

// awaitVerifiedService waits until the release, under its own service account, serves the external API over verified TLS.
func awaitVerifiedService(t *testing.T, cluster *controlplane.Cluster, release *controlplane.Release) {
	t.Helper()
	must(t, release.AwaitReady(t.Context()))
	must(t, cluster.AwaitAvailable(t.Context(), controlplane.ExternalAPI))

	deployment, err := release.Deployment(t.Context())
	must(t, err)
	if account := deployment.Spec.Template.Spec.ServiceAccountName; account != deployment.Name {
		t.Errorf("the pods run as %q, want the chart's %q", account, deployment.Name)
	}
	api, err := cluster.APIService(t.Context(), controlplane.ExternalAPI)
	must(t, err)
	if api.Spec.Service.Namespace != release.Namespace || api.Spec.InsecureSkipTLSVerify || len(api.Spec.CABundle) == 0 {
		t.Errorf("the APIService is %+v; want a Service in %s, and a CA to verify it", api.Spec, release.Namespace)
	}
}

// inventory names every object at cluster scope and in kube-system, but for Events, which expire.
func inventory(t *testing.T, cluster *controlplane.Cluster) []string {
	t.Helper()
	names, err := listObjects(t, cluster)
	must(t, err)
	return names
}

func listObjects(t *testing.T, cluster *controlplane.Cluster) ([]string, error) {
	resources, err := cluster.Kubectl(t.Context(), "api-resources", "--verbs=list,delete", "--output=name")
	if err != nil {
		return nil, err
	}
	kinds := slices.DeleteFunc(strings.Fields(resources), func(kind string) bool { return strings.HasPrefix(kind, "events") })
	names, err := cluster.Kubectl(t.Context(), "get", strings.Join(kinds, ","), "--namespace=kube-system", "--output=name")
	return strings.Fields(names), err
}

func awaitInventory(t *testing.T, cluster *controlplane.Cluster, want []string) {
	t.Helper()
	await(t, func() error {
		got, err := listObjects(t, cluster)
		if err == nil && !slices.Equal(got, want) {
			err = fmt.Errorf("the cluster differs from before the install (-before +now):\n%s", cmp.Diff(want, got))
		}
		return err
	})
}

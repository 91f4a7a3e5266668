package e2e

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/queue-metrics-adapter/test/azuresim"
	"example.com/queue-metrics-adapter/test/controlplane"
)

// A broken file and a deleted ConfigMap would touch other tenants, so this has a cluster of its own.
func TestConfigMapEditsAreLiveAndMistakesAreSetAside(t *testing.T) {
	t.Parallel()
	cluster, bus := ownCluster(t), newBus(t, "reload")
	bus.SetQueue("orders", azuresim.Counts{Active: 40, DeadLetter: 2})
	release := newRelease(t, cluster, "adapter", sharedNamespace)
	staysReady(t, release)
	team := &tenant{sharedInstall: &sharedInstall{cluster: cluster, release: release}, t: t, namespace: "shop"}

	must(t, release.Install(t.Context(), "replicas: 1\nexistingConfigMap: "+sharedConfigMap))
	awaitVerifiedService(t, cluster, release)
	team.awaitError("orders", "not found") // a missing ConfigMap is an empty configuration

	configMaps := cluster.Client.CoreV1().ConfigMaps(sharedNamespace)
	_, err := configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: sharedConfigMap}}, metav1.CreateOptions{})
	must(t, err)
	must(t, cluster.CreateNamespace(t.Context(), "shop"))
	connection := team.secret("bus", bus.ConnectionString())
	edit := func(metrics ...string) { team.configure("%s", busConfig("shop", connection, metrics...)) }
	ordersUndisturbed := func() {
		t.Helper()
		if value, err := team.read("orders"); value != 40 || err != nil {
			t.Fatalf("orders gave %v, %v; want 40", value, err)
		}
	}
	awaitEvent := func(parts ...string) {
		t.Helper()
		await(t, func() error {
			ordersUndisturbed()
			return contains(kubectl(t, cluster, "events", "-n", sharedNamespace, "--for", "configmap/"+sharedConfigMap, "--types", "Warning"), parts...)
		})
	}

	edit(ordersMetric)
	team.awaitValue("orders", 40)
	pods := release.Pods()

	t.Log("a bad entry is set aside, and the rest loads")
	edit(ordersMetric, "{name: typo, qeue: orders}", "{name: poison, queue: orders, count: deadLetter}")
	awaitEvent("shop.yaml:7", `"qeue"`, "Did you mean")
	team.awaitValue("poison", 2)
	team.awaitError("typo", "InvalidConfig", "shop.yaml:7", `"qeue"`)
	awaitDescribed(t, autoscale(t, cluster, "shop", "typo", controlplane.External("typo", 5)), "InvalidConfig", "shop.yaml:7")

	t.Log("mending it loads it, and a removed entry goes")
	edit(ordersMetric, "{name: typo, queue: orders}")
	team.awaitValue("typo", 40)
	team.awaitError("poison", "not found")
	ordersUndisturbed()

	t.Log("a file that doesn't parse keeps its last good version")
	team.configure("metrics:\n\t- name: orders\n")
	awaitEvent("shop.yaml:2")
	team.awaitError("poison", "InvalidConfig", "shop.yaml:2")

	t.Log("so does a deleted ConfigMap")
	must(t, configMaps.Delete(t.Context(), sharedConfigMap, metav1.DeleteOptions{}))
	await(t, func() error { return contains(release.Logs(), "deleted") })
	bus.SetQueue("orders", azuresim.Counts{Active: 12})
	team.awaitValue("orders", 12)

	if !slices.Equal(release.Pods(), pods) {
		t.Error("an edit replaced the pod")
	}
}

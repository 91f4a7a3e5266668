package e2e

import (
	"fmt"
	"strings"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/queue-metrics-adapter/test/azuresim"
	"example.com/queue-metrics-adapter/test/controlplane"
)

const ordersMetric = "{name: orders, queue: orders}"

// shop is the main job: a workload in the namespace shop, with a replica for every 5 messages in the queue orders.
type shop struct {
	cluster  *controlplane.Cluster
	bus      *azuresim.Namespace
	workload *controlplane.Workload
	path     string
}

func newShop(t *testing.T, cluster *controlplane.Cluster, bus *azuresim.Namespace) *shop {
	t.Helper()
	bus.SetQueue("orders", azuresim.Counts{Active: 5})
	workload := autoscale(t, cluster, "shop", "orders", controlplane.External("orders", 5))
	return &shop{cluster: cluster, bus: bus, workload: workload, path: controlplane.ExternalPath("shop", "orders")}
}

// values puts the connection string in a Secret of the adapter's namespace, and returns chart values that use it.
func (s *shop) values(t *testing.T, namespace string, metrics ...string) string {
	t.Helper()
	must(t, s.cluster.CreateNamespace(t.Context(), namespace))
	secret, err := s.cluster.Client.CoreV1().Secrets(namespace).Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "bus-"},
		StringData: map[string]string{"connection": s.bus.ConnectionString()},
	}, metav1.CreateOptions{})
	must(t, err)
	return configValue(busConfig("shop", "{secretKeyRef: {name: "+secret.Name+", key: connection}}", append([]string{ordersMetric}, metrics...)...))
}

// configValue nests a configuration under the chart's value config.
func configValue(config string) string {
	return "config:" + strings.ReplaceAll(config, "\n", "\n  ") + "\n"
}

// scales checks that depths 40, 0 and 12 give 8, 0 and 3 replicas, and that kubectl shows each depth.
func (s *shop) scales(t *testing.T) {
	t.Helper()
	for _, step := range []struct {
		depth    int64
		replicas int32
	}{{40, 8}, {0, 0}, {12, 3}} {
		s.bus.SetQueue("orders", azuresim.Counts{Active: step.depth, DeadLetter: 100})
		must(t, s.workload.AwaitReplicas(t.Context(), step.replicas))
		await(t, func() error { // the other replica may be a second behind
			reply, err := s.cluster.Kubectl(t.Context(), "get", "--raw", s.path)
			if err != nil {
				return err
			}
			return contains(reply, fmt.Sprintf(`"value":"%d"`, step.depth))
		})
	}
}

func autoscale(t *testing.T, cluster *controlplane.Cluster, namespace, name string, metric autoscalingv2.MetricSpec) *controlplane.Workload {
	t.Helper()
	workload, err := cluster.CreateWorkload(t.Context(), namespace, name)
	must(t, err)
	must(t, workload.Autoscale(t.Context(), metric))
	return workload
}

// awaitDescribed waits until `kubectl describe hpa` shows every part.
func awaitDescribed(t *testing.T, workload *controlplane.Workload, parts ...string) {
	t.Helper()
	await(t, func() error {
		description, err := workload.Describe(t.Context())
		if err != nil {
			return err
		}
		if strings.Contains(description, azuresim.Marker) {
			t.Fatalf("the HPA shows a secret:\n%s", description)
		}
		return contains(description, parts...)
	})
}

// holds returns a check that the workload hasn't been scaled since, not even for a moment.
func holds(t *testing.T, workload *controlplane.Workload) (check func()) {
	t.Helper()
	before, err := workload.Deployment(t.Context())
	must(t, err)
	return func() {
		t.Helper()
		after, err := workload.Deployment(t.Context())
		must(t, err)
		if after.Generation != before.Generation {
			t.Errorf("%s was scaled %d times, from %d to %d replicas; want it held",
				workload.Name, after.Generation-before.Generation, *before.Spec.Replicas, *after.Spec.Replicas)
		}
	}
}

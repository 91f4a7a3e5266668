package e2e

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/queue-metrics-adapter/test/azuresim"
	"example.com/queue-metrics-adapter/test/controlplane"
)

const kedaAPIService = `
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.external.metrics.k8s.io}
spec:
  group: external.metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {namespace: keda, name: keda-operator-metrics-apiserver}
`

func TestCustomOnlyInstallScalesBesideAnotherAdapter(t *testing.T) {
	t.Parallel()
	cluster, bus := ownCluster(t), newBus(t, "beside")
	must(t, cluster.Apply(t.Context(), kedaAPIService))
	var before controlplane.APIService
	await(t, func() (err error) { // the aggregator's own write comes first
		if before, err = cluster.APIService(t.Context(), controlplane.ExternalAPI); err == nil && len(before.Status.Conditions) == 0 {
			err = errors.New("the APIService has no status yet")
		}
		return err
	})
	untouched := func() {
		t.Helper()
		after, err := cluster.APIService(t.Context(), controlplane.ExternalAPI)
		must(t, err)
		if diff := cmp.Diff(before, after); diff != "" {
			t.Errorf("the other adapter's APIService changed:\n%s", diff)
		}
	}

	bus.SetQueue("orders", azuresim.Counts{Active: 5})
	shop := &shop{
		cluster: cluster, bus: bus, path: controlplane.CustomPath("shop", "orders"),
		workload: autoscale(t, cluster, "shop", "orders", controlplane.Custom("shop", "orders", 5)),
	}
	release := newRelease(t, cluster, "trial", "platform")
	must(t, release.Install(t.Context(), shop.values(t, "platform"), "apis: {external: false, custom: true}"))
	must(t, release.AwaitReady(t.Context()))
	shop.scales(t)
	untouched()

	bus.Delete("orders")
	awaitDescribed(t, shop.workload, `metric "orders": QueueNotFound`)

	must(t, release.Uninstall(t.Context()))
	await(t, func() error {
		if _, err := cluster.APIService(t.Context(), controlplane.CustomAPI); !apierrors.IsNotFound(err) || len(release.Pods()) > 0 {
			return errors.Join(errors.New("the release's APIService or pods remain"), err)
		}
		return nil
	})
	untouched()
}

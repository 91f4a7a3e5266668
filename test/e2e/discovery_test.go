package e2e

import (
	"fmt"
	"strings"
	"testing"

	"example.com/queue-metrics-adapter/test/azuresim"
)

func TestKubectlDiscoversTheAPIsWithoutComplaint(t *testing.T) {
	t.Parallel()
	team, bus := newTenant(t, "discovery"), newBus(t, "discovery")
	bus.SetQueue("orders", azuresim.Counts{Active: 1})
	team.serviceBus(bus, "{name: confidential-project, queue: orders}")
	team.awaitValue("confidential-project", 1)

	// The API server gathers discovery and OpenAPI from the adapter in the background.
	awaitOutput := func(args string, parts ...string) {
		t.Helper()
		await(t, func() error {
			var stderr strings.Builder
			cmd := team.cluster.Command(t.Context(), "kubectl", append(strings.Fields(args), "--cache-dir", t.TempDir())...)
			cmd.Stderr = &stderr
			out, err := cmd.Output()
			if err != nil || stderr.Len() > 0 {
				return fmt.Errorf("kubectl %s complained (%s): %s", args, cmd.ProcessState, &stderr)
			}
			if strings.Contains(string(out), "confidential-project") {
				t.Fatalf("kubectl %s shows a metric's name to every user", args)
			}
			return contains(string(out), parts...)
		})
	}
	awaitOutput("api-versions", "external.metrics.k8s.io/v1beta1", "custom.metrics.k8s.io/v1beta1", "custom.metrics.k8s.io/v1beta2")
	awaitOutput("api-resources", "deployments")
	awaitOutput("get all --namespace default", "service/kubernetes")
	awaitOutput("get --raw /apis/external.metrics.k8s.io/v1beta1", "APIResourceList", "ExternalMetricValueList")
	awaitOutput("get --raw /apis/custom.metrics.k8s.io/v1beta2", "APIResourceList", "MetricValueList")
	awaitOutput("get --raw /openapi/v3/apis/external.metrics.k8s.io/v1beta1", `"openapi":"3`, "ExternalMetricValue")
	awaitOutput("get --raw /openapi/v3/apis/custom.metrics.k8s.io/v1beta2", `"openapi":"3`, "MetricValue")
	awaitOutput("get --raw /openapi/v2", "ExternalMetricValue")
	awaitOutput("explain deployment.spec.replicas", "Number of desired pods")
}

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"example.com/queue-metrics-adapter/test/azuresim"
	"example.com/queue-metrics-adapter/test/controlplane"
)

func TestOnlyListedNamespacesAndPermittedCallersCanRead(t *testing.T) {
	t.Parallel()
	team, bus := newTenant(t, "private"), newBus(t, "private")
	bus.SetQueue("payroll", azuresim.Counts{Active: 31})
	team.serviceBus(bus, "{name: payroll, queue: payroll}")
	team.awaitValue("payroll", 31)

	external, custom := controlplane.ExternalPath("private", "payroll"), controlplane.CustomPath("private", "payroll")
	pod := team.release.Pods()[0]
	secure, health := "https://"+pod.SecureAddress(), "http://"+pod.HealthAddress()
	notHealthChecks := []string{external, custom, "/apis", "/apis/external.metrics.k8s.io/v1beta1", "/openapi/v2", "/openapi/v3", "/metrics", "/debug/pprof/"}

	t.Run("an unlisted namespace gets NotFound", func(t *testing.T) {
		for _, path := range []string{controlplane.ExternalPath("default", "payroll"), controlplane.CustomPath("default", "payroll")} {
			if value, err := team.cluster.Read(t.Context(), path); !apierrors.IsNotFound(err) {
				t.Errorf("%s gave %v, %v; want NotFound", path, value, err)
			}
		}
	})

	// The API server checks RBAC before it forwards, so the pod is also asked directly, as any other pod could.
	t.Run("a caller without RBAC gets Forbidden", func(t *testing.T) {
		kubeconfig, err := team.cluster.KubeconfigFor("visitor")
		must(t, err)
		for _, path := range []string{external, custom} {
			if _, err := team.cluster.Kubectl(t.Context(), "--kubeconfig", kubeconfig, "get", "--raw", path); err == nil || !strings.Contains(err.Error(), "Forbidden") {
				t.Errorf("through the API server, %s gave %v; want Forbidden", path, err)
			}
			must(t, expectStatus(podClient(t, team, kubeconfig), secure+path, http.StatusForbidden))
		}
	})

	t.Run("a Role lets its holder read in that namespace alone", func(t *testing.T) {
		kubeconfig, err := team.cluster.KubeconfigFor("accountant")
		must(t, err)
		must(t, team.cluster.Apply(t.Context(), payrollReader, "--namespace=private"))
		client := podClient(t, team, kubeconfig)
		await(t, func() error { return expectStatus(client, secure+external, http.StatusOK) })
		must(t, expectStatus(client, secure+controlplane.ExternalPath("private", "other"), http.StatusForbidden))
		must(t, expectStatus(client, secure+controlplane.ExternalPath("default", "payroll"), http.StatusForbidden))
	})

	t.Run("an anonymous caller gets only the health checks", func(t *testing.T) {
		client := podClient(t, team, "")
		for _, path := range []string{"/livez", "/readyz"} {
			must(t, expectStatus(client, secure+path, http.StatusOK))
			must(t, expectStatus(client, health+path, http.StatusOK))
		}
		kubectl(t, team.cluster, "get", "--raw", "/api/v1/namespaces/"+pod.Namespace+"/pods/"+pod.Name+":8081/proxy/readyz")
		for _, path := range notHealthChecks {
			must(t, expectStatus(client, secure+path, http.StatusUnauthorized, http.StatusForbidden))
			must(t, expectStatus(client, health+path, http.StatusNotFound))
		}
	})
}

const payrollReader = `
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: payroll}
rules: [{apiGroups: [external.metrics.k8s.io], resources: [payroll], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: payroll}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: payroll}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: accountant}]
`

// podClient calls a pod with a kubeconfig's credentials, or with none, and verifies it as the aggregator does.
func podClient(t *testing.T, team *tenant, kubeconfig string) *http.Client {
	t.Helper()
	config := &rest.Config{}
	if kubeconfig != "" {
		var err error
		config, err = controlplane.LoadConfig(kubeconfig)
		must(t, err)
	}
	api, err := team.cluster.APIService(t.Context(), controlplane.ExternalAPI)
	must(t, err)
	config.CAData, config.ServerName = api.Spec.CABundle, api.Spec.Service.Name+"."+api.Spec.Service.Namespace+".svc"
	config.Timeout = controlplane.Patience
	client, err := rest.HTTPClientFor(config)
	must(t, err)
	return client
}

func expectStatus(client *http.Client, url string, want ...int) error {
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && !slices.Contains(want, response.StatusCode) {
		err = fmt.Errorf("GET %s gave %s, want %v: %.300s", url, response.Status, want, body)
	}
	return err
}

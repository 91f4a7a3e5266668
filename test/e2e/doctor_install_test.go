package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"example.com/queue-metrics-adapter/test/azuresim"
	"example.com/queue-metrics-adapter/test/brokers"
	"example.com/queue-metrics-adapter/test/controlplane"
)

const (
	patientName   = "queue-metrics-adapter"
	patientGrants = "queue-metrics-adapter:platform:" + patientName + ":"
	patientClient = "d0c70200-0000-4000-8000-000000000001"

	patientValues = `
replicas: 1
extraArgs: [--shutdown-delay=0s]
azure: {tenantId: ` + podTenant + `, clientId: ` + patientClient + `}
config:
  defaults: {namespaces: [shop], interval: 1s}
  sources:
    bus: {serviceBus: {host: doctor.servicebus.windows.net}}
    keyed: {serviceBus: {connectionString: {secretKeyRef: {name: bus, key: connection}}}}
  metrics:
    - {name: orders, source: bus, queue: orders}
    - {name: keyed, source: keyed, queue: orders}
`
	// The node routes only to its own pods, so this endpoint is ready and out of reach, like a pod behind a firewall.
	firewalledEndpoint = `
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: firewalled, namespace: platform, labels: {kubernetes.io/service-name: ` + patientName + `}}
addressType: IPv4
endpoints: [{addresses: [198.18.200.1], conditions: {ready: true}}]
ports: [{name: https, port: 6443}]
`
)

// patient is an install that each step breaks in one way, and leaves mended.
type patient struct {
	clinic
	release *controlplane.Release
}

func TestDoctorFindsEachBreakOfAnInstall(t *testing.T) {
	t.Parallel()
	cluster, bus := ownCluster(t), newBus(t, "doctor")
	bus.SetQueue("orders", azuresim.Counts{Active: 10})
	bus.Grant(patientClient)
	federate(patientClient, "system:serviceaccount:platform:"+patientName)
	must(t, cluster.CreateNamespace(t.Context(), "platform"))
	kubectl(t, cluster, "-n", "platform", "create", "secret", "generic", "bus", "--from-literal=connection="+bus.ConnectionString())
	autoscale(t, cluster, "shop", "orders", controlplane.External("orders", 5))

	p := patient{release: newRelease(t, cluster, patientName, "platform")}
	p.clinic = readOnly(t, cluster, p.release.Binary)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"another adapter holds the group", p.groupIsTaken},
		{"permissions are missing", p.permissionsAreMissing},
		{"the caBundle is wrong", p.bundleIsWrong},
		{"the token isn't projected", p.tokenIsMissing},
		{"no pod can be reached", p.podsAreOutOfReach},
		{"the namespace is deleted", p.namespaceIsDeleted},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

func (p patient) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return kubectl(t, p.cluster, append([]string{"-n", "platform"}, args...)...)
}

func (p patient) ask(t *testing.T, metric autoscalingv2.MetricSpec) {
	t.Helper()
	spec, err := json.Marshal(metric)
	must(t, err)
	kubectl(t, p.cluster, "-n", "shop", "patch", "hpa", "orders", "--type=merge", "-p", fmt.Sprintf(`{"spec":{"metrics":[%s]}}`, spec))
}

func (p patient) groupIsTaken(t *testing.T) {
	must(t, p.cluster.Apply(t.Context(), kedaAPIService))
	must(t, p.cluster.CreateNamespace(t.Context(), "keda"))
	kubectl(t, p.cluster, "-n", "keda", "create", "service", "clusterip", "keda-operator-metrics-apiserver", "--tcp=443")
	p.finds(t, "", "NotInstalled", "install the chart", "apis.custom=true")

	must(t, p.release.Install(t.Context(), patientValues))
	taken := p.finds(t, "", "APIServiceTaken", "keda/keda-operator-metrics-apiserver", "apis.external=false and apis.custom=true")
	if taken.Command != "" {
		t.Errorf("doctor offers to take the group from a living adapter: %s", taken.Command)
	}

	// The way out works, once the HPA asks the custom API too.
	must(t, p.release.Upgrade(t.Context(), patientValues, "apis: {external: false, custom: true}"))
	p.finds(t, "", "WrongAPI", "shop/orders", "type: Object", "kind: Namespace, name: shop")
	p.ask(t, controlplane.Custom("shop", "orders", 5))
	p.well(t, "")
	must(t, p.release.Upgrade(t.Context(), patientValues))
	p.ask(t, controlplane.External("orders", 5))

	kubectl(t, p.cluster, "-n", "keda", "delete", "service", "keda-operator-metrics-apiserver")
	p.follows(t, p.finds(t, "", "APIServiceTaken", "no longer exists"))
	must(t, p.release.AwaitReady(t.Context()))
	p.well(t, "")
}

func (p patient) permissionsAreMissing(t *testing.T) {
	p.kubectl(t, "delete", "rolebinding", patientGrants+"config", patientGrants+"events", patientGrants+"ca", patientGrants+"secrets")
	p.kubectl(t, "delete", "clusterrolebinding", patientGrants+"auth-delegator", patientGrants+"external")
	kubectl(t, p.cluster, "-n", "kube-system", "delete", "rolebinding", patientGrants+"auth-reader")
	for purpose, permission := range map[string]string{
		"auth-reader":    "get,list,watch configmaps/extension-apiserver-authentication -n kube-system",
		"auth-delegator": "create subjectaccessreviews",
		"config":         "watch configmaps/" + patientName,
		"events":         "create,patch events",
		"ca":             "update secrets/" + patientName + "-ca",
		"secrets":        "get secrets/bus",
		"external":       "get,create,patch,delete apiservices",
	} {
		p.follows(t, p.finds(t, "", "MissingPermission/"+purpose, "platform/"+patientName, permission))
	}
	p.well(t, "")
}

// bundleIsWrong first takes away the adapter's right to mend it.
func (p patient) bundleIsWrong(t *testing.T) {
	p.kubectl(t, "delete", "clusterrolebinding", patientGrants+"external")
	grant := p.finds(t, "", "MissingPermission/external")
	stranger := base64.StdEncoding.EncodeToString([]byte(brokers.NewCertificate(t, "stranger.test").PEM))
	p.kubectl(t, "patch", "apiservice", controlplane.ExternalAPI, "--type=merge", "-p", fmt.Sprintf(`{"spec":{"caBundle":%q}}`, stranger))

	p.finds(t, "", "ReadFailed", "x509:", "doesn't trust")
	p.follows(t, p.finds(t, "", "BadCABundle", "lacks the adapter's CA"))
	p.prints(t, 1, "doctor", "✓ Certificate", "✓ Real read")
	p.follows(t, grant)

	p.kubectl(t, "delete", "secret", patientName+"-ca")
	p.follows(t, p.finds(t, "", "TLSSecretMissing"))
	p.well(t, "")
}

func (p patient) tokenIsMissing(t *testing.T) {
	p.kubectl(t, "patch", "deployment", patientName, "--type=json", "-p",
		`[{"op":"replace","path":"/spec/template/spec/volumes/0","value":{"name":"azure-identity-token","emptyDir":{}}}]`)
	must(t, p.release.AwaitReady(t.Context()))
	p.finds(t, "", "TokenFileMissing", `metric "orders"`)
	p.follows(t, p.finds(t, "", "TokenNotProjected", "no service account token is projected"))
	must(t, p.release.AwaitReady(t.Context()))
	p.well(t, "")
}

func (p patient) podsAreOutOfReach(t *testing.T) {
	must(t, p.release.Scale(t.Context(), 0))
	must(t, p.release.AwaitReady(t.Context()))
	scaleUp := p.finds(t, "", "NoEndpoints", "scaled to 0")
	p.prints(t, 1, "doctor", "✗ Real read", "shop/orders", "? Metrics")
	p.prints(t, 1, "status", "NoAdapter", "external.metrics.k8s.io doesn't answer")
	p.as(t, "shopkeeper", "shop").prints(t, 1, "doctor", "doesn't get through", "Ask an administrator", "shop/orders")

	must(t, p.cluster.Apply(t.Context(), firewalledEndpoint))
	p.finds(t, "", "ControlPlaneCannotReachPods", "port 6443", "hostNetwork=true")
	must(t, p.cluster.Delete(t.Context(), firewalledEndpoint))

	image := p.kubectl(t, "get", "deployment", patientName, "-o", "jsonpath={.spec.template.spec.containers[0].image}")
	p.kubectl(t, "set", "image", "deployment/"+patientName, "adapter=registry.test/mistyped:1")
	p.follows(t, scaleUp)
	p.finds(t, "", "NoEndpoints", "ImagePullBackOff", "image.repository")
	p.kubectl(t, "set", "image", "deployment/"+patientName, "adapter="+image)
	p.well(t, "")

	p.kubectl(t, "patch", "service", patientName, "--type=json", "-p", `[{"op":"replace","path":"/spec/ports/0/targetPort","value":8443}]`)
	p.finds(t, "", "WrongPort", "targetPort to 6443")
	p.kubectl(t, "delete", "service", patientName)
	p.finds(t, "", "ServiceMissing", "platform/"+patientName)
	p.kubectl(t, "delete", "configmap", patientName)
	p.finds(t, "", "ConfigMapMissing", "platform/"+patientName)
}

func (p patient) namespaceIsDeleted(t *testing.T) {
	p.kubectl(t, "delete", "namespace", "platform", "--wait=false")
	p.follows(t, p.finds(t, "", "OrphanedAPIService", "platform/"+patientName, "finish deleting"))
	if out := p.prints(t, 1, "doctor", "isn't installed"); strings.Contains(out, "Orphaned") {
		t.Errorf("the orphan remains:\n%s", out)
	}
}

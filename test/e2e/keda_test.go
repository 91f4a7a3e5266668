package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/queue-metrics-adapter/test/azuresim"
	"example.com/queue-metrics-adapter/test/brokers"
	"example.com/queue-metrics-adapter/test/controlplane"
	"example.com/queue-metrics-adapter/test/process"
)

const (
	kedaTenant = "0c0c0c0c-0000-4000-8000-000000000001"
	kedaClient = "0d0d0d0d-0000-4000-8000-000000000002"
)

// kedaManifests scale orders on Service Bus with a pod identity, mail on two Redis lists with
// host and password in Key Vault, and reports on a stream with its password in a Secret.
const kedaManifests = `
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: bus}
spec:
  podIdentity: {provider: azure-workload}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: orders}
spec:
  scaleTargetRef: {name: orders}
  maxReplicaCount: 6
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: 0}
  triggers:
    - type: azure-servicebus
      metadata: {namespace: imported, queueName: orders}
      authenticationRef: {name: bus}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: vault}
spec:
  podIdentity: {provider: azure-workload}
  azureKeyVault:
    vaultUri: https://imported.vault.azure.net/
    secrets:
      - {parameter: host, name: redis-host}
      - {parameter: password, name: redis-password}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: mail}
spec:
  scaleTargetRef: {name: mail}
  triggers:
    - type: redis
      metadata: {port: "%[1]d", listName: "007", listLength: "10"}
      authenticationRef: {name: vault}
    - type: redis
      metadata: {port: "%[1]d", listName: "no", listLength: "2"}
      authenticationRef: {name: vault}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: redis}
spec:
  secretTargetRef: [{parameter: password, name: redis, key: password}]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: reports}
spec:
  scaleTargetRef: {name: reports}
  triggers:
    - type: redis-streams
      metadata: {address: "127.0.0.1:%[1]d", stream: reports}
      authenticationRef: {name: redis}
`

func TestImportedScaledObjectsScale(t *testing.T) {
	t.Parallel()
	ctx, password := t.Context(), azuresim.NewSecret()
	cluster, bus := ownCluster(t), newBus(t, "imported")
	redis := brokers.StartRedis(t, brokers.RedisOptions{Password: password})
	vault := suite.azure.Vault("imported.vault.azure.net", kedaTenant)
	vault.SetSecret("redis-host", "127.0.0.1")
	vault.SetSecret("redis-password", password)
	vault.Grant(kedaClient)
	bus.Grant(kedaClient)
	workloads := map[string]*controlplane.Workload{}
	for _, name := range []string{"orders", "mail", "reports"} {
		var err error
		workloads[name], err = cluster.CreateWorkload(ctx, "shop", name)
		must(t, err)
	}
	kubectl(t, cluster, "create", "secret", "generic", "redis", "-n", "shop", "--from-literal=password="+password)
	kubectl(t, cluster, "scale", "-n", "shop", "deployment/orders", "--replicas=0") // as KEDA leaves an idle workload

	dir := t.TempDir()
	input := filepath.Join(dir, "keda.yaml")
	must(t, os.WriteFile(input, fmt.Appendf(nil, kedaManifests, redis.Port), 0o600))
	importFor := func(api string) (report, values string) {
		report, err := cluster.Run(ctx, process.Adapter(t), "import-keda", input, "-n", "shop", "--api", api, "--force",
			"--tenant-id", kedaTenant, "--client-id", kedaClient, "--adapter-namespace", "platform", "--output-dir", dir)
		must(t, err)
		text, err := os.ReadFile(filepath.Join(dir, "values.yaml"))
		must(t, err)
		return report, string(text)
	}
	// follow runs the report's one command that starts so.
	follow := func(report, start string) {
		t.Helper()
		line := regexp.MustCompile(`(?m)^  (` + start + `.*)$`).FindStringSubmatch(report)
		if line == nil {
			t.Fatalf("no %s in:\n%s", start, report)
		}
		script := line[1]
		if arguments, ok := strings.CutPrefix(script, "queue-metrics-adapter "); ok {
			script = `"$0" ` + arguments
		}
		_, err := cluster.Run(ctx, "sh", "-c", script, process.Adapter(t))
		must(t, err)
	}
	replicas := func(orders, mail, reports int32) {
		t.Helper()
		for name, want := range map[string]int32{"orders": orders, "mail": mail, "reports": reports} {
			must(t, workloads[name].AwaitReplicas(ctx, want))
		}
	}

	// Beside KEDA, on the custom API.
	report, values := importFor("custom")
	subject := regexp.MustCompile(`--subject (\S+)`).FindStringSubmatch(report)
	if subject == nil {
		t.Fatalf("no federation in:\n%s", report)
	}
	suite.azure.Entra(azuresim.PublicAuthority).SetApp(azuresim.App{
		TenantID: kedaTenant, ClientID: kedaClient, Federations: []azuresim.Federation{{Issuer: controlplane.Issuer, Subject: subject[1]}},
	})
	follow(report, "queue-metrics-adapter rbac")
	bus.SetQueue("orders", azuresim.Counts{Active: 100})
	redis.Push(t, "007", 20)
	redis.Push(t, "no", 8)
	redis.Add(t, "reports", 10)
	release := newRelease(t, cluster, "any-name", "platform")
	must(t, release.Install(ctx, values, "replicas: 1"))
	must(t, release.AwaitReady(ctx))
	follow(report, "kubectl apply")
	follow(report, "kubectl scale -n shop deployment.apps/orders")
	replicas(6, 4, 2) // the maximum; the larger need of two lists, not their sum; the default threshold

	// Once KEDA is gone, the same HPAs move to the external API.
	report, values = importFor("external")
	must(t, release.Upgrade(ctx, values, "replicas: 1"))
	must(t, release.AwaitReady(ctx))
	follow(report, "kubectl apply")
	bus.SetQueue("orders", azuresim.Counts{DeadLetter: 50})
	redis.Pop(t, "no", 8)
	redis.Add(t, "reports", 5)
	replicas(1, 2, 3)
}

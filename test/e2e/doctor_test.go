package e2e

import (
	"strings"
	"testing"

	"example.com/queue-metrics-adapter/test/azuresim"
	"example.com/queue-metrics-adapter/test/brokers"
	"example.com/queue-metrics-adapter/test/controlplane"
)

// newWard is a tenant of the shared install with the metric orders, whose queue holds 40 messages.
func newWard(t *testing.T, name string, metrics ...string) (*tenant, *azuresim.Namespace, clinic) {
	t.Helper()
	team, bus := newTenant(t, name), newBus(t, name)
	bus.SetQueue("orders", azuresim.Counts{Active: 40})
	team.serviceBus(bus, append(metrics, ordersMetric)...)
	team.awaitValue("orders", 40)
	admin := readOnly(t, team.cluster, team.release.Binary)
	return team, bus, admin
}

func (n *tenant) patchHPA(name, patch string) {
	n.t.Helper()
	kubectl(n.t, n.cluster, "-n", n.namespace, "patch", "hpa", name, "--type=merge", "-p", patch)
}

func TestDoctorFindsWhatStopsAnHPA(t *testing.T) {
	t.Parallel()
	team, bus, admin := newWard(t, "doctor-hpa", "{name: foreign, queue: orders, namespaces: [doctor-elsewhere]}")
	const here = "-n doctor-hpa"
	workload := team.autoscale("orders", 20)
	must(t, workload.AwaitReplicas(t.Context(), 2))
	admin.prints(t, 0, "doctor hpa/orders "+here, `queue "orders" on source "bus"`, `"orders" is 40`, "calls for 2 replicas", "Deployment orders has 2 replicas", "No problems found.\n")
	asks := func(metric string) {
		team.patchHPA("orders", `{"spec":{"metrics":[{"type":"External","external":`+metric+`}]}}`)
	}
	const perReplica = `"target":{"type":"AverageValue","averageValue":"20"}`

	asks(`{"metric":{"name":"ordres"},` + perReplica + `}`)
	admin.finds(t, here, "NotFound", "doctor-hpa/orders", `"ordres"`, "nearest names here: orders")
	asks(`{"metric":{"name":"foreign"},` + perReplica + `}`)
	admin.finds(t, here, "NamespaceNotListed", "only doctor-elsewhere", "Add doctor-hpa to its namespaces at doctor-hpa.yaml:6")
	asks(`{"metric":{"name":"orders","selector":{"matchLabels":{"app":"shop"}}},` + perReplica + `}`)
	admin.finds(t, here, "BadSelector", `no label "app"`)

	asks(`{"metric":{"name":"orders"},"target":{"type":"Value","value":"40"}}`)
	admin.follows(t, admin.finds(t, here, "ValueTarget", "AverageValue"))
	admin.well(t, here)

	team.patchHPA("orders", `{"spec":{"minReplicas":1,"maxReplicas":2}}`)
	bus.SetQueue("orders", azuresim.Counts{Active: 120})
	admin.follows(t, admin.finds(t, here, "AtMaxReplicas", "maxReplicas, 2", "call for 3"))
	must(t, workload.AwaitReplicas(t.Context(), 3))
	admin.well(t, here)

	kubectl(t, team.cluster, "-n", team.namespace, "scale", "deployment/orders", "--replicas=0")
	admin.follows(t, admin.finds(t, "hpa/orders "+here, "ScalingDisabled", "Deployment orders was left at 0"))
	must(t, workload.AwaitReplicas(t.Context(), 3))

	kubectl(t, team.cluster, "-n", team.namespace, "autoscale", "deployment/orders", "--name=by-cpu", "--min=3", "--max=3")
	awaitDescribed(t, workload, "AmbiguousSelector")
	admin.follows(t, admin.finds(t, here, "AmbiguousSelector", "by-cpu, orders", "To keep orders"))
	admin.well(t, here)

	kubectl(t, team.cluster, "-n", team.namespace, "delete", "deployment/orders")
	admin.finds(t, here, "FailedGetScale", "Deployment orders", "scaleTargetRef")
}

func TestDoctorFindsMistakesFailingSourcesAndKeysNeverSeen(t *testing.T) {
	t.Parallel()
	team, bus, admin := newWard(t, "doctor-source", "{name: second, queue: orders, maxAge: 3s}", "{name: third, queue: orders, maxAge: 3s}")
	const here = "-n doctor-source"
	autoscale(t, team.cluster, team.namespace, "second", controlplane.Custom(team.namespace, "second", 40))
	admin.well(t, here)

	bus.Delete("orders")
	admin.finds(t, here, "QueueNotFound", `metric "third"`, "allowMissing")
	bus.SetQueue("orders", azuresim.Counts{Active: 40})
	admin.well(t, here)
	bus.SetFault(azuresim.Fault{Status: 401})
	admin.finds(t, here, "Unauthorized", `metrics of source "bus" fail`, "second, third")
	admin.finds(t, here, "NoValue", "doctor-source/second", "minReplicas")

	redis := brokers.StartRedis(t, brokers.RedisOptions{})
	redis.Push(t, "jobs", 3)
	configure := func(metric string) {
		team.configure("sources: {cache: {redis: {host: %q}}}\nmetrics:\n- {name: second, source: cache, namespaces: [%s], interval: 1s, maxAge: 1h, %s}", redis.Address, team.namespace, metric)
	}
	configure("qeueu: jobs")
	admin.finds(t, "", "InvalidConfig", "doctor-source.yaml:3", "qeueu")
	admin.finds(t, here, "InvalidConfig", "doctor-source.yaml:3", "qeueu")
	configure("queue: jbos")
	admin.finds(t, here, "NeverSeen", `"jbos"`, "mistyped key")
	configure("queue: jobs")
	admin.well(t, here)

	// The metric still has its last value.
	redis.Do(t, "CONFIG", "SET", "requirepass", azuresim.NewSecret())
	redis.Do(t, "CLIENT", "KILL", "TYPE", "normal")
	admin.finds(t, here, "Unauthorized", `Source "cache"`, "keep their last values")
}

func TestDoctorPrintsTheGrantOfATeamsSecret(t *testing.T) {
	t.Parallel()
	team, bus := newTenant(t, "doctor-secret"), newBus(t, "doctor-secret")
	admin := readOnly(t, team.cluster, team.release.Binary)
	bus.SetQueue("orders", azuresim.Counts{Active: 40})
	kubectl(t, team.cluster, "-n", team.namespace, "create", "secret", "generic", "bus", "--from-literal=value="+bus.ConnectionString())
	team.configure("%s", busConfig(team.namespace, "{secretKeyRef: {namespace: doctor-secret, name: bus, key: value}}", ordersMetric))

	admin.finds(t, "-n doctor-secret", "MissingPermission/secrets", "get secrets/bus -n doctor-secret")
	admin.follows(t, admin.finds(t, "-n doctor-secret", "SecretUnavailable", "may not read"))
	admin.well(t, "-n doctor-secret")
}

func TestATenantLearnsWhatItMayAndIsToldTheRest(t *testing.T) {
	t.Parallel()
	team, bus, admin := newWard(t, "doctor-tenant")
	must(t, team.autoscale("orders", 20).AwaitReplicas(t.Context(), 2))
	tenant := admin.as(t, "o'brien; echo", team.namespace)

	out := tenant.prints(t, 0, "doctor", "you may not get APIServices", "1 HPA, with nothing in the way", "Not checked, in whole or in part")
	if strings.Contains(out, "✓") {
		t.Errorf("a check that the tenant can't make in full is shown as passed:\n%s", out)
	}
	tenant.prints(t, 0, "status", "Hidden", "20/20 avg", "You may not read")

	// The cause reaches even this tenant, through the HPA's own status.
	bus.Delete("orders")
	tenant.finds(t, "", "QueueNotFound", "doctor-tenant/orders", "allowMissing")
	tenant.prints(t, 1, "status", "QueueNotFound", "2 (held)")
	bus.SetQueue("orders", azuresim.Counts{Active: 40})

	admin.follows(t, tenant.finds(t, "", "Forbidden", "may not read its metrics"))
	tenant.prints(t, 0, "doctor hpa/orders", "✓ Real read", "✓ Metrics", "? Permissions", `"orders" is 40`)
	tenant.prints(t, 0, "status", " 40 ", "1 metric, 1 HPA.")
}

package e2e

import (
	"testing"

	"example.com/queue-metrics-adapter/test/azuresim"
	"example.com/queue-metrics-adapter/test/controlplane"
)

func TestHPAFollowsTheQueue(t *testing.T) {
	t.Parallel()
	team := newTenant(t, "shop")
	shop := newShop(t, team.cluster, newBus(t, "shop"))
	team.serviceBus(shop.bus, ordersMetric)
	shop.scales(t)
}

// The HPA's client lowers the case of the name that it asks for.
func TestHPAFindsAMetricWhateverItsCase(t *testing.T) {
	t.Parallel()
	team, bus := newTenant(t, "mixed-case"), newBus(t, "mixed-case")
	bus.SetSubscription("events", "Audit", azuresim.Counts{Active: 9})
	team.serviceBus(bus, "{name: AuditEvents, topic: events, subscription: Audit}")
	workload := autoscale(t, team.cluster, team.namespace, "audit", controlplane.External("AuditEvents", 5))
	must(t, workload.AwaitReplicas(t.Context(), 2))
}

func TestReadsCauseNoCallToTheBroker(t *testing.T) {
	t.Parallel()
	team, bus := newTenant(t, "from-memory"), newBus(t, "from-memory")
	bus.ResetRequests()
	bus.SetQueue("orders", azuresim.Counts{Active: 7})
	team.serviceBus(bus, "{name: orders, queue: orders, interval: 1h}")

	const reads = 100
	for range reads {
		team.awaitValue("orders", 7)
	}
	if calls := bus.Count(); calls > reads/10 {
		t.Errorf("%d reads caused %d calls to the broker", reads, calls)
	}
}

package servicebus_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/queue-metrics-adapter/providers/fault"
	"example.com/queue-metrics-adapter/test/azuresim"
	"example.com/queue-metrics-adapter/test/rig"
)

const orders = "name: orders, queue: orders"

// scatter makes the queue orders, and n subscriptions that no list can serve together.
func (w world) scatter(n int, keys string) []string {
	w.bus.SetQueue("orders", azuresim.Counts{Active: 5})
	metrics := make([]string, n)
	for i := range n {
		w.bus.SetSubscription(fmt.Sprint("t", i), "s", azuresim.Counts{Active: 1})
		metrics[i] = fmt.Sprintf("name: t%[1]d, topic: t%[1]d, subscription: s%[2]s", i, keys)
	}
	return metrics
}

func TestLongRoundOfSeldomReadQueuesDelaysNoOther(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		metrics := w.scatter(700, ", interval: 5m")
		w.Apply(configuration(w.bus.ConnectionString(), metrics...))
		time.Sleep(10 * time.Second)
		w.Apply(configuration(w.bus.ConnectionString(), append(metrics, orders+", maxAge: 6s")...))
		time.Sleep(time.Second)
		rig.Throughout(7*time.Minute, time.Second, func() { w.Want("orders", "5") })
	})
}

func TestQueuesThatHangExpireNoOther(t *testing.T) {
	for hanging, maxAge := range map[int]string{1: "8s", 120: "1m"} {
		t.Run(fmt.Sprint(hanging), func(t *testing.T) {
			simulate(t, func(_ *testing.T, w world) {
				w.watch(append(w.scatter(hanging, ""), orders+", maxAge: "+maxAge)...)
				for i := range hanging {
					w.bus.SetEntityFault(fmt.Sprintf("t%d/subscriptions/s", i), azuresim.Fault{Hang: true})
				}
				for range 3 {
					rig.Throughout(2*time.Minute, time.Second, func() { w.Want("orders", "5") })
					w.bus.SetEntityFault("orders", azuresim.Fault{Status: http.StatusInternalServerError, Times: 1})
				}
			})
		})
	}
}

func TestConfirmingTooManyMissingQueuesBlamesTheBudget(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		var metrics []string
		for i := range 400 {
			metrics = append(metrics, fmt.Sprintf("name: m%[1]d, queue: q%[1]d, allowMissing: true", i))
		}
		w.watch(metrics...)
		time.Sleep(5 * time.Minute)
		late := 0
		for i := range 400 {
			if _, err := w.Read(fmt.Sprint("m", i)); err != nil {
				late++
				w.WantError(fmt.Sprint("m", i), fault.Throttled, "maxRequestsPerSecond")
			}
		}
		if late == 0 || !strings.Contains(w.Log(), "can't meet the intervals") {
			t.Errorf("%d are late, and the log is:\n%s", late, w.Log())
		}
	})
}

// atRates applies a source for each rate, with a metric of the same name: s0, s1 and so on.
func (w world) atRates(rates ...float64) {
	w.bus.SetQueue("orders", azuresim.Counts{Active: 5})
	sources, metrics := "sources:\n", "metrics:\n"
	for i, rate := range rates {
		sources += fmt.Sprintf("  s%d: {serviceBus: {connectionString: %q, maxRequestsPerSecond: %g}}\n", i, w.bus.ConnectionString(), rate)
		metrics += fmt.Sprintf("  - {name: s%[1]d, source: s%[1]d, queue: orders, namespaces: [shop]}\n", i)
	}
	w.Apply(sources + metrics)
}

func TestEditingASourceDoesNotEndAPause(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		w.bus.SetFault(azuresim.Fault{Status: http.StatusTooManyRequests, RetryAfter: 5 * time.Minute, Times: 1})
		for rate := 20.0; rate > 0; rate-- {
			w.atRates(rate)
			time.Sleep(10 * time.Second)
		}
		if n := w.bus.Count(); n != 1 {
			t.Errorf("%d requests before Retry-After had passed", n)
		}
	})
}

func TestCorrectingATinyBudgetFreesTheOtherSourcesAtOnce(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		w.atRates(10, 0.001)
		time.Sleep(2 * time.Minute)
		w.atRates(10, 10)
		time.Sleep(2 * time.Second)
		w.Want("s0", "5")
	})
}

func TestSecretThatMovesToAnotherNamespaceMixesNoCounts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "connection")
	simulate(t, func(t *testing.T, w world) {
		store := func(bus *azuresim.Namespace) {
			if err := os.WriteFile(path, []byte(bus.ConnectionString()), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		w.fill(100)
		store(w.bus)
		w.Apply(fmt.Sprintf("sources: {bus: {serviceBus: {connectionString: {file: %q}}}}\nmetrics: [{name: all, source: bus, namespaces: [shop], queuePattern: '.*'}]", path))
		time.Sleep(time.Second)
		moved := w.azure.Namespace("moved.servicebus.windows.net")
		moved.SetQueue("only", azuresim.Counts{Active: 7})
		store(moved)
		rig.Throughout(6*time.Minute, 50*time.Millisecond, func() {
			if value, err := w.Read("all"); err == nil && value != "100" && value != "7" {
				t.Fatalf("%s is true of neither namespace", value)
			}
		})
		w.Want("all", "7")
	})
}

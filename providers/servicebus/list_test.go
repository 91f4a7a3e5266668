package servicebus_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/queue-metrics-adapter/providers/fault"
	"example.com/queue-metrics-adapter/test/azuresim"
	"example.com/queue-metrics-adapter/test/rig"
)

func queueName(i int) string {
	return fmt.Sprintf("q%05d", i)
}

// fill makes n queues of one message each, and returns a metric for each.
func (w world) fill(n int) []string {
	metrics := make([]string, n)
	for i := range n {
		w.bus.SetQueue(queueName(i), azuresim.Counts{Active: 1})
		metrics[i] = fmt.Sprintf("name: %[1]s, queue: %[1]s", queueName(i))
	}
	return metrics
}

func (w world) wantAll(n int) {
	for i := range n {
		w.Want(queueName(i), "1")
	}
}

// wantWithinBudget checks every window of the request log, of any length.
func (w world) wantWithinBudget(t *testing.T, perSecond float64) {
	t.Helper()
	requests := w.bus.Requests()
	for i := 1; i < len(requests); i++ {
		if gap := requests[i].At.Sub(requests[i-1].At); gap.Seconds() < 1/perSecond {
			t.Fatalf("requests %d and %d are %s apart, at a budget of %g a second", i-1, i, gap, perSecond)
		}
	}
}

func isList(r azuresim.Request) bool { return r.Kind == azuresim.List }

func TestThreeHundredQueuesCostUnderFiftyRequestsAMinute(t *testing.T) {
	for name, metrics := range map[string]func([]string) []string{
		"named":   func(named []string) []string { return named },
		"pattern": func([]string) []string { return []string{"name: all, queuePattern: 'q.*'"} },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, w world) {
				w.Apply(configuration(w.bus.ConnectionString(), metrics(w.fill(300))...))
				time.Sleep(5 * time.Minute)
				if lists, gets := w.bus.Count(azuresim.List), w.bus.Count(azuresim.Get); lists > 250 || lists < 180 || gets > 0 {
					t.Errorf("five minutes took %d lists and %d GETs", lists, gets)
				}
			})
		})
	}
}

func TestAFewQueuesAmongThousandsAreReadByGet(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		metrics := w.fill(5000)
		w.watch(metrics[10], metrics[2500], metrics[4999])
		time.Sleep(time.Minute)
		w.Want(queueName(4999), "1")
		if lists, gets := w.bus.Count(azuresim.List), w.bus.Count(azuresim.Get); lists > 3 || gets > 3*14 {
			t.Errorf("a minute took %d lists and %d GETs", lists, gets)
		}
	})
}

func TestTenThousandQueuesAlwaysHaveAValueWithinTheBudget(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		w.watch(w.fill(10000)...)
		rig.Throughout(65*time.Second, 13*time.Second, func() { w.wantAll(10000) })
		w.wantWithinBudget(t, 10)
		if log := w.Log(); strings.Count(log, "can't meet the intervals") != 1 || !strings.Contains(log, "every 10.5s where the interval is 5s") {
			t.Errorf("the log should give the shortfall once, with its numbers:\n%s", log)
		}
		if forecast := w.Poller.Forecast(); len(forecast) != 1 || !strings.Contains(forecast[0].Fix, "maxRequestsPerSecond to 22") {
			t.Errorf("forecast: %v", forecast)
		}
	})
}

func TestEditingOneEntryAmongThousandsDisturbsNoOther(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		metrics := w.fill(3000)
		w.bus.SetQueue("other", azuresim.Counts{Active: 77})
		w.watch(metrics...)
		time.Sleep(6 * time.Second)
		metrics[2999] = "name: edited, queue: other"
		w.Apply(configuration(w.bus.ConnectionString(), metrics...))
		rig.Throughout(500*time.Millisecond, 100*time.Millisecond, func() { w.wantAll(2999) })
		w.Want("edited", "77")
	})
}

func TestKeyThatMayNotListFallsBackToGets(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		w.bus.SetFault(azuresim.Fault{Status: http.StatusUnauthorized, Only: isList})
		w.watch(w.fill(400)...)
		rig.Throughout(3*time.Minute, 5*time.Second, func() { w.wantAll(400) })
		w.wantWithinBudget(t, 10)
		w.watch("name: all, queuePattern: '.*', allowMissing: true")
		w.WantError("all", fault.Unauthorized, "right to list")
	})
}

func TestOneRefusalInThreeFailsNoRead(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		w.bus.SetFault(azuresim.Fault{Status: http.StatusForbidden, OneIn: 3})
		w.watch(append(w.fill(1000), "name: all, queuePattern: '.*'")...)
		rig.Throughout(2*time.Minute, 3*time.Second, func() { w.wantAll(1000); w.Want("all", "1000") })
	})
}

func TestUnreadablePageFailsPatternsButNoNamedQueue(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		w.bus.SetFault(azuresim.Fault{Garble: true, Only: func(r azuresim.Request) bool { return r.Skip == 100 }})
		w.watch(append(w.fill(350), "name: all, queuePattern: '.*'")...)
		rig.Throughout(2*time.Minute, 5*time.Second, func() { w.wantAll(350); w.WantError("all", fault.BadReply) })
	})
}

func TestShortListNeverDropsAQueue(t *testing.T) {
	for _, limit := range []int{150, 1} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			simulate(t, func(_ *testing.T, w world) {
				w.fill(200)
				w.watch("name: all, queuePattern: '.*', allowMissing: true", "name: last, queue: q00199, allowMissing: true")
				w.bus.SetListLimit(limit)
				rig.Throughout(3*time.Minute, time.Second, func() { w.Want("all", "200"); w.Want("last", "1") })
			})
		})
	}
}

func TestPatternsFirstMembersSurviveAShiftBetweenPages(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		w.fill(250)
		w.bus.SetQueue("a-first", azuresim.Counts{})
		w.bus.OnRequest(func(r azuresim.Request) {
			if r.Skip == 100 {
				w.bus.Delete("a-first")
			}
		})
		w.watch("name: all, queuePattern: 'q.*'")
		w.Want("all", "250")

		// The same goes for a pattern that a reload removed a moment ago.
		w.watch("name: other, queue: q00000")
		w.bus.SetQueue("a-first", azuresim.Counts{})
		w.watch("name: all, queuePattern: 'q.*'")
		w.Want("all", "250")
	})
}

func TestEditedPatternKeepsTheQueuesThatListsNowLack(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		w.fill(250)
		w.watch("name: all, queuePattern: 'q.*'")
		w.bus.SetListLimit(150)
		w.watch("name: all, queuePattern: 'q.+'")
		rig.Throughout(time.Minute, time.Second, func() { w.Want("all", "250") })
	})
}

func TestGetsCarryOnWhileListsHang(t *testing.T) {
	simulate(t, func(_ *testing.T, w world) {
		w.watch(w.fill(300)...)
		w.bus.SetFault(azuresim.Fault{Hang: true, Only: isList})
		time.Sleep(4 * time.Minute)
		rig.Throughout(5*time.Minute, 5*time.Second, func() { w.wantAll(300) })
	})
}

func TestQueuesThatShiftThePagesAreNeitherLostNorCountedTwice(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		w.fill(250)
		w.watch("name: all, queuePattern: 'q.*'")
		var shifts atomic.Int32
		w.bus.OnRequest(func(r azuresim.Request) {
			if r.Skip == 100 && shifts.Add(1)%2 == 1 {
				w.bus.SetQueue("a-first", azuresim.Counts{})
			} else if r.Skip == 100 {
				w.bus.Delete("a-first")
			}
		})
		rig.Throughout(2*time.Minute, 100*time.Millisecond, func() { w.Want("all", "250") })
		if gets := w.bus.Count(azuresim.Get); gets > 0 {
			t.Errorf("%d GETs, where listing again would have done", gets)
		}
	})
}

func TestPatternFollowsQueuesThatComeAndGo(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		w.bus.SetQueue("tenant-a", azuresim.Counts{Active: 1})
		w.bus.SetQueue("tenant-b", azuresim.Counts{Active: 20})
		w.bus.SetQueue("old-tenant-c", azuresim.Counts{Active: 300})
		w.watch("name: tenants, queuePattern: 'tenant-.*'")
		w.Want("tenants", "21")
		w.bus.SetQueue("tenant-d", azuresim.Counts{Active: 4000})
		w.bus.Delete("tenant-a")
		time.Sleep(7 * time.Second)
		w.Want("tenants", "4020")
		w.WantError("tenants?queue=tenant-a", fault.QueueNotFound)

		w.bus.SetStatus("tenant-b", "Disabled")
		time.Sleep(6 * time.Second)
		w.WantError("tenants", fault.QueueDisabled, "tenant-b")
		w.Want("tenants?queue=Tenant-D", "4000")
		if gets := w.bus.Count(azuresim.Get); gets != 1 {
			t.Errorf("%d GETs to confirm one deletion", gets)
		}
		if log := w.Log(); strings.Contains(log, "QueueNotFound") || !strings.Contains(log, "QueueDisabled") {
			t.Errorf("a disabled queue is worth a line, and one that left a pattern isn't:\n%s", log)
		}
	})
}

func TestMissingQueuesTakeAtMostHalfTheBudget(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		metrics := w.fill(300)
		for i := range 500 {
			metrics = append(metrics, fmt.Sprintf("name: gone%[1]d, queue: gone%[1]d", i))
		}
		w.watch(metrics...)
		w.bus.ResetRequests()
		for depth := range int64(30) {
			w.bus.SetQueue(queueName(299), azuresim.Counts{Active: depth})
			time.Sleep(7 * time.Second)
			w.Want(queueName(299), fmt.Sprint(depth))
		}
		for i := range 500 {
			w.WantError(fmt.Sprint("gone", i), fault.QueueNotFound)
		}
		w.wantWithinBudget(t, 10)
		if gets := w.bus.Count(azuresim.Get); gets > 5*30*7+1 {
			t.Errorf("%d GETs in 210 s", gets)
		}
	})
}

func TestSourcesOfOneNamespaceShareTheLowestBudgetAndItsPause(t *testing.T) {
	simulate(t, func(t *testing.T, w world) {
		w.fill(2)
		w.Apply(fmt.Sprintf(`
defaults: {namespaces: [shop], interval: 1s}
sources:
  fast: {serviceBus: {connectionString: %[1]q, maxRequestsPerSecond: 50}}
  slow: {serviceBus: {connectionString: %[1]q, maxRequestsPerSecond: 0.5}}
metrics:
  - {name: a, source: fast, queue: q00000}
  - {name: b, source: slow, queue: q00001}`, w.bus.ConnectionString()))
		time.Sleep(5 * time.Second)
		w.bus.ResetRequests()
		time.Sleep(time.Minute)
		w.wantWithinBudget(t, 0.5)
		share := map[string]int{}
		for _, request := range w.bus.Requests() {
			share[request.Path]++
		}
		if share["q00000"] < 14 || share["q00001"] < 14 {
			t.Errorf("the budget isn't shared fairly: %v", share)
		}

		w.bus.SetFault(azuresim.Fault{Status: http.StatusTooManyRequests, RetryAfter: 2 * time.Minute, Times: 1})
		time.Sleep(3 * time.Second)
		w.bus.ResetRequests()
		time.Sleep(115 * time.Second)
		if n := w.bus.Count(); n > 0 {
			t.Errorf("%d requests before Retry-After had passed", n)
		}
		w.WantError("a", fault.Throttled)
		w.WantError("b", fault.Throttled)
		time.Sleep(15 * time.Second)
		w.Want("a", "1")
		w.Want("b", "1")
	})
}

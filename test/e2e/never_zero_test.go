package e2e

import (
	"errors"
	"testing"

	"example.com/queue-metrics-adapter/test/azuresim"
)

// Each HPA may go down to no replicas, so a single false 0 would show in its workload.
func TestUnreadableQueueIsAnErrorNotZero(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, reason string
		spoil        func(bus *azuresim.Namespace, queue string)
	}{
		{"missing", "QueueNotFound", (*azuresim.Namespace).Delete},
		{"topic", "WrongType", (*azuresim.Namespace).SetTopic},
		{"disabled", "QueueDisabled", func(bus *azuresim.Namespace, queue string) { bus.SetStatus(queue, azuresim.Disabled) }},
		{"no-counts", "BadReply", func(bus *azuresim.Namespace, queue string) {
			bus.SetDefect(queue, azuresim.Defect{NoCountDetails: true})
		}},
		{"no-active-count", "BadReply", func(bus *azuresim.Namespace, queue string) {
			bus.SetDefect(queue, azuresim.Defect{Absent: "ActiveMessageCount"})
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			team, bus := newTenant(t, "queue-"+c.name), newBus(t, "queue-"+c.name)
			for _, queue := range []string{"always", "later"} {
				bus.Delete(queue)
				bus.SetQueue(queue, azuresim.Counts{Active: 10})
			}
			c.spoil(bus, "always")
			team.serviceBus(bus, "{name: always, queue: always}", "{name: later, queue: later, maxAge: 5s}")

			always, later := team.autoscale("always", 5), team.autoscale("later", 5)
			must(t, always.AwaitReplicas(t.Context(), 1))
			must(t, later.AwaitReplicas(t.Context(), 2))
			alwaysHeld, laterHeld := holds(t, always), holds(t, later)
			c.spoil(bus, "later")

			await(t, func() error {
				if value, err := team.read("always"); err == nil {
					t.Fatalf("a queue that was never readable gave %v", value)
				}
				value, err := team.read("later")
				if err != nil {
					return contains(err.Error(), c.reason)
				}
				if value != 10 {
					t.Fatalf("got %v, want the last value or an error", value)
				}
				return errors.New("the last value is still served")
			})
			awaitDescribed(t, always, `metric "always": `+c.reason)
			awaitDescribed(t, later, `metric "later": `+c.reason)
			alwaysHeld()
			laterHeld()
		})
	}
}

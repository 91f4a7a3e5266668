package faults

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"example.com/queue-metrics-adapter/adapter/config"
	"example.com/queue-metrics-adapter/adapter/poller"
	"example.com/queue-metrics-adapter/adapter/readings"
	"example.com/queue-metrics-adapter/providers"
	"example.com/queue-metrics-adapter/providers/credentials"
	"example.com/queue-metrics-adapter/providers/fault"
	"example.com/queue-metrics-adapter/providers/servicebus"
	"example.com/queue-metrics-adapter/test/azuresim"
)

// panicky makes the provider panic within its requests to busHost.
type panicky struct {
	*azuresim.Sim
	healed atomic.Bool
}

func (p *panicky) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Host == busHost && !p.healed.Load() {
		panic("unexpected reply " + azuresim.Marker)
	}
	return p.Sim.RoundTrip(request)
}

// No known reply makes a broker's provider panic, so this one scenario runs in process.
func TestAPanickingProviderFailsOnlyItsOwnReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		azure := &panicky{Sim: azuresim.New()}
		text := "defaults: {namespaces: [shop]}\nmetrics: [{name: tested, source: tested, queue: q}, {name: steady, source: steady, queue: q}]\nsources:\n"
		for name, host := range map[string]string{"tested": busHost, "steady": "steady.servicebus.windows.net"} {
			azure.Namespace(host).SetQueue("q", azuresim.Counts{Active: 40})
			text += "  " + name + ": " + busByKey(`"`+azure.Namespace(host).ConnectionString()+`"`) + "\n"
		}
		store, secrets := readings.NewStore(""), credentials.NewStore(credentials.Options{})
		defer secrets.Close()
		p := poller.New(store, secrets, poller.Options{})
		p.Apply(config.NewLoader(config.Options{Kinds: []providers.Kind{servicebus.KindOver(azure)}}).Load([]config.File{{Name: "config.yaml", Data: []byte(text)}}))

		var log strings.Builder
		ctx, stop := context.WithCancel(klog.NewContext(t.Context(), textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(&log)))))
		var running sync.WaitGroup
		running.Go(func() { p.Run(ctx) })
		wantValue := func(metric string) {
			if reading, err := store.Read("shop", metric, labels.Everything()); err != nil || reading.Value.Value() != 40 {
				t.Errorf("%s = %v, %v", metric, reading.Value.String(), err)
			}
		}

		time.Sleep(time.Hour)
		_, err := store.Read("shop", "tested", labels.Everything())
		if failure, ok := errors.AsType[*readings.Error](err); !ok || failure.Reason != fault.BadReply || strings.Contains(failure.Message, azuresim.Marker) {
			t.Errorf("got %v, want BadReply", err)
		}
		wantValue("steady")
		azure.healed.Store(true)
		time.Sleep(time.Minute)
		wantValue("tested")
		stop()
		running.Wait()

		if stacks := strings.Count(log.String(), "(*panicky).RoundTrip"); stacks < 1 || stacks > 2 || strings.Contains(log.String(), azuresim.Marker) {
			t.Errorf("want the stack in the log once an hour, and no secret:\n%.1000s", log.String())
		}
	})
}

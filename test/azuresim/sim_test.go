package azuresim_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus/admin"
	"go.uber.org/goleak"

	"example.com/queue-metrics-adapter/test/azuresim"
)

const host = "contoso.servicebus.windows.net"

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

func connect(t testing.TB, transport http.RoundTripper, connection string) *admin.Client {
	t.Helper()
	client, err := admin.NewClientFromConnectionString(connection, &admin.ClientOptions{ClientOptions: azcore.ClientOptions{
		Transport: &http.Client{Transport: transport},
		Retry:     policy.RetryOptions{MaxRetries: -1},
	}})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func status(err error) int {
	if refusal, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return refusal.StatusCode
	}
	if err != nil {
		return 0
	}
	return http.StatusOK
}

func listQueues(ctx context.Context, client *admin.Client) ([]string, error) {
	var names []string
	for pager := client.NewListQueuesRuntimePropertiesPager(nil); pager.More(); {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, queue := range page.QueueRuntimeProperties {
			names = append(names, queue.QueueName)
		}
	}
	return names, nil
}

func TestTheSDKReadsCountsInProcessByProxyAndDirectly(t *testing.T) {
	sim := azuresim.New()
	server, err := sim.Listen(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	direct := server.Transport()
	direct.Proxy = nil
	for name, way := range map[string]struct {
		transport http.RoundTripper
		host      string
	}{"in process": {sim, host}, "proxy": {server.Transport(), host}, "direct": {direct, server.Addr()}} {
		t.Run(name, func(t *testing.T) {
			bus := sim.Namespace(way.host)
			bus.SetFault(azuresim.Fault{})
			bus.SetQueue("Shop/Orders", azuresim.Counts{Active: 1, DeadLetter: 2, Scheduled: 3, Transfer: 4, TransferDeadLetter: 5})
			bus.SetSubscription("events", "Audit", azuresim.Counts{Active: 7})
			client := connect(t, way.transport, bus.ConnectionString())

			q, err := client.GetQueueRuntimeProperties(t.Context(), "SHOP/orders", nil)
			if err != nil {
				t.Fatal(err)
			}
			got := fmt.Sprint(q.QueueName, q.ActiveMessageCount, q.DeadLetterMessageCount, q.ScheduledMessageCount, q.TransferMessageCount, q.TransferDeadLetterMessageCount)
			if !strings.EqualFold(got, "shop/orders1 2 3 4 5") {
				t.Errorf("queue = %s", got)
			}
			if s, err := client.GetSubscriptionRuntimeProperties(t.Context(), "events", "audit", nil); err != nil || s.ActiveMessageCount != 7 {
				t.Errorf("subscription = %+v, %v", s, err)
			}
			bus.SetFault(azuresim.Fault{Cut: true})
			if _, err := client.GetQueueRuntimeProperties(t.Context(), "shop/orders", nil); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("cut reply: %v", err)
			}
			bus.SetFault(azuresim.Fault{Gone: true})
			if _, err := client.GetQueueRuntimeProperties(t.Context(), "shop/orders", nil); status(err) != 0 {
				t.Errorf("gone: %v", err)
			}
		})
	}
}

func TestBothFormsOfMissingReadAsNil(t *testing.T) {
	sim := azuresim.New()
	bus := sim.Namespace(host)
	for is404, want := range map[bool]int{false: 200, true: 404} {
		bus.SetMissingIs404(is404)
		bus.ResetRequests()
		q, err := connect(t, sim, bus.ConnectionString()).GetQueueRuntimeProperties(t.Context(), "nowhere", nil)
		if got := bus.Requests()[0].Status; q != nil || err != nil || got != want {
			t.Errorf("got %v, %v with status %d, want nil with %d", q, err, got, want)
		}
	}
}

func TestSignaturesAndRightsAreChecked(t *testing.T) {
	sim := azuresim.New()
	bus := sim.Namespace(host)
	bus.SetQueue("orders", azuresim.Counts{})
	bus.SetQueue("orders-2", azuresim.Counts{})
	rotated := bus.AddKey(azuresim.Key{Name: "rotated"})
	for name, c := range map[string]struct {
		connection       string
		get, other, list int
	}{
		"root":              {bus.ConnectionString(), 200, 200, 200},
		"after rotation":    {bus.RotateKey("rotated"), 200, 200, 200},
		"before rotation":   {rotated, 401, 401, 401},
		"one entity":        {bus.AddKey(azuresim.Key{Name: "one", EntityPath: "orders"}), 200, 401, 401},
		"without Manage":    {bus.AddKey(azuresim.Key{Name: "listen", NoManage: true}), 401, 401, 401},
		"signature":         {bus.SignedConnectionString(azuresim.RootKey, time.Now().Add(time.Hour)), 200, 200, 200},
		"expired signature": {bus.SignedConnectionString(azuresim.RootKey, time.Now().Add(-time.Hour)), 401, 401, 401},
	} {
		client := connect(t, sim, c.connection)
		_, get := client.GetQueueRuntimeProperties(t.Context(), "orders", nil)
		_, other := client.GetQueueRuntimeProperties(t.Context(), "orders-2", nil)
		_, list := listQueues(t.Context(), client)
		if status(get) != c.get || status(other) != c.other || status(list) != c.list {
			t.Errorf("%s: got %v; %v; %v", name, get, other, list)
		}
	}
}

func TestListsPageByOffset(t *testing.T) {
	sim := azuresim.New()
	bus := sim.Namespace(host)
	for i := range 250 {
		bus.SetQueue(fmt.Sprintf("Q%03d", i), azuresim.Counts{})
	}
	client := connect(t, sim, bus.ConnectionString())
	names, err := listQueues(t.Context(), client)
	if err != nil || len(names) != 250 || names[100] != "q100" || bus.Requests()[2].Skip != 200 || bus.Count(azuresim.Get) != 0 {
		t.Fatalf("%d names in %d requests, %v", len(names), bus.Count(), err)
	}
	bus.OnRequest(func(r azuresim.Request) {
		if r.Skip == 100 {
			bus.Delete("q000")
		}
	})
	if names, _ = listQueues(t.Context(), client); names[100] != "q101" {
		t.Errorf("a deletion between pages should skip q100; got %s", names[100])
	}
	bus.SetListLimit(120)
	if names, _ = listQueues(t.Context(), client); len(names) != 120 {
		t.Errorf("a short list has %d names", len(names))
	}
}

func TestFaultsFollowAFakeClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim := azuresim.New()
		bus := sim.Namespace(host)
		bus.SetQueue("orders", azuresim.Counts{})
		bus.SetLatency(time.Second)
		client := connect(t, sim, bus.ConnectionString())
		start := time.Now()
		var got []int
		read := func() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			_, err := client.GetQueueRuntimeProperties(ctx, "orders", nil)
			got = append(got, status(err))
		}
		bus.SetFault(azuresim.Fault{Status: 429, OneIn: 3, Times: 2})
		for range 7 {
			read()
		}
		bus.SetEntityFault("orders", azuresim.Fault{Hang: true})
		read()
		if fmt.Sprint(got) != "[429 200 200 429 200 200 200 0]" || time.Since(start) != 67*time.Second {
			t.Errorf("got %v in %s", got, time.Since(start))
		}
	})
}

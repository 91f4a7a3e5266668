// Floor is the least that a caching adapter can be: it lists the queues every 5 s into a map.
package main

import (
	"context"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus/admin"

	"example.com/queue-metrics-adapter/hack/bench/baseline"
)

func main() {
	client, err := baseline.Connect()
	if err != nil {
		log.Fatal(err)
	}
	var latest atomic.Pointer[map[string]int32]
	latest.Store(&map[string]int32{})
	go func() {
		for tick := time.Tick(5 * time.Second); ; <-tick {
			if depths, err := list(client); err != nil {
				log.Print(err)
			} else {
				latest.Store(&depths)
			}
		}
	}()

	depth := func(_ context.Context, queue string) (int32, error) {
		if depth, ok := (*latest.Load())[queue]; ok {
			return depth, nil
		}
		return 0, fmt.Errorf("no queue %q", queue)
	}
	if err := baseline.Serve(depth, func() bool { return len(*latest.Load()) > 0 }); err != nil {
		log.Fatal(err)
	}
}

func list(client *admin.Client) (map[string]int32, error) {
	depths := map[string]int32{}
	pager := client.NewListQueuesRuntimePropertiesPager(&admin.ListQueuesRuntimePropertiesOptions{MaxPageSize: 100})
	for pager.More() {
		page, err := pager.NextPage(context.Background())
		if err != nil {
			return nil, err
		}
		for _, queue := range page.QueueRuntimeProperties {
			depths[queue.QueueName] = queue.ActiveMessageCount
		}
	}
	return depths, nil
}

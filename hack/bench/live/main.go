// Live is an adapter that calls the broker once for each read.
package main

import (
	"context"
	"fmt"
	"log"

	"example.com/queue-metrics-adapter/hack/bench/baseline"
)

func main() {
	client, err := baseline.Connect()
	if err != nil {
		log.Fatal(err)
	}
	depth := func(ctx context.Context, queue string) (int32, error) {
		reply, err := client.GetQueueRuntimeProperties(ctx, queue, nil)
		if err != nil {
			return 0, err
		}
		if reply == nil {
			return 0, fmt.Errorf("no queue %q", queue)
		}
		return reply.ActiveMessageCount, nil
	}
	if err := baseline.Serve(depth, func() bool { return true }); err != nil {
		log.Fatal(err)
	}
}

// Package catalog lists the brokers that the adapter is built with.
package catalog

import (
	"example.com/queue-metrics-adapter/providers"
	"example.com/queue-metrics-adapter/providers/rabbitmq"
	"example.com/queue-metrics-adapter/providers/redis"
	"example.com/queue-metrics-adapter/providers/servicebus"
	"example.com/queue-metrics-adapter/providers/storagequeue"
)

// Kinds returns every kind of source. A new broker adds its line here.
func Kinds() []providers.Kind {
	return []providers.Kind{
		servicebus.Kind(),
		storagequeue.Kind(),
		redis.Kind(),
		rabbitmq.Kind(),
	}
}

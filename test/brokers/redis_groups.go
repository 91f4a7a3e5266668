package brokers

import (
	"fmt"
	"slices"
	"testing"

	"example.com/queue-metrics-adapter/test/poll"
	"example.com/queue-metrics-adapter/test/process"
)

// MasterName is what a Sentinel calls its master.
const MasterName = "primary"

// StartReplica starts a replica of master, and waits until it is in step.
func StartReplica(t testing.TB, master *Redis, options RedisOptions) *Redis {
	t.Helper()
	options.Config = append(slices.Clone(options.Config), fmt.Sprint("replicaof 127.0.0.1 ", master.Port))
	replica := StartRedis(t, options)
	replica.AwaitInfo(t, "master_link_status:up", "INFO", "replication")
	return replica
}

// StartSentinel starts a Sentinel that watches master, with a quorum of one. The options'
// password is the Sentinel's own.
func StartSentinel(t testing.TB, master *Redis, options RedisOptions) *Redis {
	t.Helper()
	options.Config = append([]string{
		fmt.Sprintf("sentinel monitor %s 127.0.0.1 %d 1", MasterName, master.Port),
		fmt.Sprintf("sentinel down-after-milliseconds %s 3000", MasterName),
		fmt.Sprintf("sentinel failover-timeout %s 10000", MasterName),
	}, options.Config...)
	if password := master.Client.Options().Password; password != "" {
		options.Config = append(options.Config, fmt.Sprintf("sentinel auth-pass %s %q", MasterName, password))
	}
	return startRedis(t, options, "--sentinel")
}

const clusterSlots = 16384

// RedisCluster is three masters, which announce themselves by IP address.
type RedisCluster struct {
	// Nodes starts with the masters, which hold a third of the slots each, in order.
	Nodes []*Redis
}

// StartRedisCluster starts a cluster, and waits until every node serves.
func StartRedisCluster(t testing.TB, options RedisOptions) *RedisCluster {
	t.Helper()
	const nodes = 3
	cluster := &RedisCluster{}
	for i := range nodes {
		node := cluster.join(t, options)
		node.Do(t, "CLUSTER", "ADDSLOTSRANGE", i*clusterSlots/nodes, (i+1)*clusterSlots/nodes-1)
	}
	for _, node := range cluster.Nodes {
		node.AwaitInfo(t, fmt.Sprint("cluster_slots_ok:", clusterSlots), "CLUSTER", "INFO")
		node.AwaitInfo(t, "cluster_state:ok", "CLUSTER", "INFO")
	}
	return cluster
}

// AddReplica starts a node that replicates master, and waits until it is in step and known to all.
func (c *RedisCluster) AddReplica(t testing.TB, master *Redis, options RedisOptions) *Redis {
	t.Helper()
	replica, id := c.join(t, options), master.Client.ClusterMyID(t.Context()).Val()
	// A node that turns replica before it has heard of its master's slots may never learn them.
	replica.AwaitInfo(t, fmt.Sprint("cluster_slots_ok:", clusterSlots), "CLUSTER", "INFO")
	poll.Eventually(t, func() error { return replica.Client.ClusterReplicate(t.Context(), id).Err() })
	replica.AwaitInfo(t, "master_link_status:up", "INFO", "replication")
	for _, node := range c.Nodes {
		node.AwaitInfo(t, "slave "+id, "CLUSTER", "NODES")
	}
	return replica
}

func (c *RedisCluster) join(t testing.TB, options RedisOptions) *Redis {
	t.Helper()
	bus := process.Port(t)
	options.Config = append([]string{"cluster-enabled yes", "cluster-require-full-coverage no", fmt.Sprint("cluster-port ", bus)}, options.Config...)
	node := StartRedis(t, options)
	node.Do(t, "CLUSTER", "SET-CONFIG-EPOCH", len(c.Nodes)+1)
	for _, earlier := range c.Nodes {
		earlier.Do(t, "CLUSTER", "MEET", "127.0.0.1", node.Port, bus)
	}
	c.Nodes = append(c.Nodes, node)
	return node
}

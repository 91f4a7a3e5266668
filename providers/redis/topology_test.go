package redis_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/queue-metrics-adapter/providers/fault"
	"example.com/queue-metrics-adapter/test/brokers"
	"example.com/queue-metrics-adapter/test/process"
)

const jobs = "name: jobs, queue: jobs"

func TestAnEmptyReplicaIsNotZero(t *testing.T) {
	t.Parallel()
	// Its master never answers, as while it starts.
	replica := brokers.StartRedis(t, brokers.RedisOptions{Config: []string{fmt.Sprint("replicaof 127.0.0.1 ", process.Port(t))}})
	a := start(t, host(replica), jobs)
	a.Failure(t, "jobs", fault.Unreachable, replica.Address, "is a replica")
	replica.Do(t, "REPLICAOF", "NO", "ONE")
	replica.Push(t, "jobs", 2)
	a.Value(t, "jobs", 2)
}

func TestAServerThatIsLoadingIsNotZero(t *testing.T) {
	t.Parallel()
	server := brokers.StartRedis(t, brokers.RedisOptions{Config: []string{
		"enable-debug-command local", "key-load-delay 100000", "loading-process-events-interval-bytes 1024", "rdbcompression no",
	}})
	server.Push(t, "jobs", 4)
	for i := range 80 {
		server.Do(t, "SET", i, make([]byte, 1024))
	}
	a := start(t, host(server), jobs)
	a.Only(t, "jobs", 4)
	a.Value(t, "jobs", 4)
	reloaded := make(chan error)
	go func() { reloaded <- server.Client.WithTimeout(time.Minute).Do(t.Context(), "DEBUG", "RELOAD").Err() }()
	a.Failure(t, "jobs", fault.Unreachable, "LOADING")
	if err := <-reloaded; err != nil {
		t.Fatal(err)
	}
	a.Value(t, "jobs", 4)
}

func TestSentinelIsFollowedThroughAFailover(t *testing.T) {
	t.Parallel()
	options := brokers.RedisOptions{Password: "master-s3cret"}
	master := brokers.StartRedis(t, options)
	replica := brokers.StartReplica(t, master, options)
	sentinel := brokers.StartSentinel(t, master, brokers.RedisOptions{Password: "admin"})
	sentinel.Do(t, "ACL", "SETUSER", "adapter", "on", ">sentinel-s3cret", sentinelRules)
	master.Push(t, "jobs", 3)
	dead, hanging := process.Address(process.Port(t)), brokers.StartRelay(t, sentinel.Address)
	hanging.Hang(true)
	source := func(useless, name, password string) string {
		return fmt.Sprintf("password: master-s3cret, sentinel: {addresses: [%q, %q], masterName: %s, username: adapter, password: %s}",
			useless, sentinel.Address, name, password)
	}

	start(t, source(dead, "typo", "sentinel-s3cret"), jobs).Failure(t, "jobs", fault.InvalidConfig, `no master called "typo"`)
	start(t, source(dead, brokers.MasterName, "master-s3cret"), jobs).Failure(t, "jobs", fault.Unauthorized, sentinel.Address, "sentinel.password")
	start(t, host(sentinel)+", password: admin", jobs).Failure(t, "jobs", fault.InvalidConfig, "is a Sentinel")
	start(t, fmt.Sprintf("sentinel: {addresses: [%q], masterName: m, password: master-s3cret}", master.Address), jobs).
		Failure(t, "jobs", fault.InvalidConfig, "is not a Sentinel")

	a := start(t, source(hanging.Address, brokers.MasterName, "sentinel-s3cret"), jobs)
	a.Only(t, "jobs", 3, 5)
	a.Value(t, "jobs", 3)
	sentinel.AwaitInfo(t, "master-link-status:ok", "SENTINEL", "REPLICAS", brokers.MasterName)
	master.Kill()
	replica.AwaitInfo(t, "role:master", "INFO", "replication")
	replica.Do(t, "RPUSH", "jobs", "a", "b")
	a.Value(t, "jobs", 5)
}

func TestClusterWithTLS(t *testing.T) {
	t.Parallel()
	// As on Azure, the certificate has the name, and the nodes announce addresses.
	certificate := brokers.NewCertificate(t, "localhost")
	options := brokers.RedisOptions{Password: "admin", TLS: certificate}
	cluster := brokers.StartRedisCluster(t, options)
	first, second, third := cluster.Nodes[0], cluster.Nodes[1], cluster.Nodes[2]
	replica := cluster.AddReplica(t, first, options)
	for _, node := range cluster.Nodes {
		node.SetUser(t, "adapter", "s3cret", clusterRules)
	}
	first.Push(t, "b", 1)  // slot 3300
	second.Push(t, "c", 2) // slot 7365
	third.Do(t, "XGROUP", "CREATE", "a", "workers", "$", "MKSTREAM")
	third.Add(t, "a", 4)
	source := fmt.Sprintf("host: 'localhost:%d', tls: true, ca: %q, username: adapter", first.Port, certificate.PEM)

	start(t, source+", password: s3cret", "name: c, queue: c").Failure(t, "c", fault.InvalidConfig, "Add cluster: true")
	start(t, strings.Replace(source, fmt.Sprint(first.Port), fmt.Sprint(replica.Port), 1)+", password: s3cret", "name: b, queue: b").
		Failure(t, "b", fault.InvalidConfig, "Add cluster: true")
	start(t, source+", password: wrong-s3cret, cluster: true", "name: c, queue: c").Failure(t, "c", fault.Unauthorized, `user "adapter"`)

	a := start(t, source+", password: s3cret, cluster: true",
		"name: all, queues: [a, b, c, missing]", "name: group, queue: a, group: workers", "name: b, queue: b", "name: c, queue: c")
	a.Only(t, "all", 7)
	a.Only(t, "c", 2)
	a.Value(t, "all", 7)
	a.Value(t, "group", 4)

	t.Log("a key is followed while its slot moves, and after")
	from, to := second.Client.ClusterMyID(t.Context()).Val(), third.Client.ClusterMyID(t.Context()).Val()
	third.Do(t, "CLUSTER", "SETSLOT", 7365, "IMPORTING", from)
	second.Do(t, "CLUSTER", "SETSLOT", 7365, "MIGRATING", to)
	second.Do(t, "MIGRATE", "127.0.0.1", third.Port, "c", 0, 60_000, "AUTH", "admin")
	a.Value(t, "c", 2)
	for _, node := range []*brokers.Redis{third, second, first} {
		node.Do(t, "CLUSTER", "SETSLOT", 7365, "NODE", to)
	}
	a.Value(t, "c", 2)
	for _, node := range cluster.Nodes {
		for _, denied := range node.Client.ACLLog(t.Context(), 10).Val() {
			if denied.Reason != "auth" {
				t.Errorf("the server denied %+v", denied)
			}
		}
	}

	t.Log("a node that hangs fails only its own keys, though it is the configured one")
	first.Freeze(t)
	a.Failure(t, "b", fault.Unreachable, "did not answer in time")
	a.Value(t, "c", 2)

	t.Log("its replica is found once it takes over")
	replica.Client.Do(t.Context(), "CLUSTER", "FAILOVER", "TAKEOVER") // unless it already has
	a.Value(t, "all", 7)
}

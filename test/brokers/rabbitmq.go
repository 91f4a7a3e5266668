package brokers

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"example.com/queue-metrics-adapter/test/need"
	"example.com/queue-metrics-adapter/test/process"
)

// RabbitMQ is one node with the management plugin. It is slow to start, so tests share one and
// take a vhost each. Its queues and messages outlive Stop.
type RabbitMQ struct {
	server
	// Address is the management API's host and port.
	Address string
	// AMQPAddress is where clients send and receive.
	AMQPAddress string
}

// StartRabbitMQ starts a node.
func StartRabbitMQ(t testing.TB) *RabbitMQ {
	t.Helper()
	path, epmd := need.Program(t, "rabbitmq-server"), need.Program(t, "epmd")
	dir, httpPort, epmdPort := t.TempDir(), process.Port(t), strconv.Itoa(process.Port(t))
	r := &RabbitMQ{Address: process.Address(httpPort), AMQPAddress: process.Address(process.Port(t))}

	configFile, pluginsFile := filepath.Join(dir, "rabbitmq.conf"), filepath.Join(dir, "plugins")
	must(t, os.WriteFile(pluginsFile, []byte("[rabbitmq_management].\n"), 0o600))
	must(t, os.WriteFile(configFile, fmt.Appendf(nil, `listeners.tcp.1 = %s
management.tcp.ip = 127.0.0.1
management.tcp.port = %d
distribution.listener.interface = 127.0.0.1
collect_statistics_interval = 1000
log.console = true
log.console.level = warning
`, r.AMQPAddress, httpPort), 0o600))

	// Left to itself, Erlang would start an epmd that outlives the test.
	process.StartFor(t, process.Command{Path: epmd, Args: []string{"-address", "127.0.0.1", "-port", epmdPort}})
	r.server = server{
		owner: t,
		command: process.Command{Path: path, Dir: dir, Env: []string{
			"HOME=" + dir,
			"RABBITMQ_CONFIG_FILE=" + configFile,
			"RABBITMQ_ENABLED_PLUGINS_FILE=" + pluginsFile,
			"RABBITMQ_MNESIA_BASE=" + filepath.Join(dir, "data"),
			"RABBITMQ_LOG_BASE=" + filepath.Join(dir, "log"),
			"RABBITMQ_NODENAME=rabbit@localhost",
			fmt.Sprint("RABBITMQ_DIST_PORT=", process.Port(t)),
			"ERL_EPMD_ADDRESS=127.0.0.1",
			"ERL_EPMD_PORT=" + epmdPort,
			// Erlang's schedulers otherwise spin while they wait.
			"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+sbwt none +sbwtdcpu none +sbwtdio none",
		}},
		ready: func() error {
			connection, err := amqp.Dial("amqp://guest:guest@" + r.AMQPAddress)
			if err != nil {
				return err
			}
			connection.Close()
			return r.request(t, http.MethodGet, "vhosts", nil)
		},
	}
	r.Start(t)
	t.Cleanup(r.Kill) // an orderly stop takes seconds
	return r
}

// SetUser makes a user with the given tag, or changes its password.
func (r *RabbitMQ) SetUser(t testing.TB, name, password, tag string) {
	t.Helper()
	must(t, r.request(t, http.MethodPut, "users/"+url.PathEscape(name), map[string]string{"password": password, "tags": tag}))
}

// request calls the management API as its administrator.
func (r *RabbitMQ) request(t testing.TB, method, path string, fields map[string]string) error {
	var body []byte
	if fields != nil {
		body, _ = json.Marshal(fields) // strings always marshal
	}
	request, err := http.NewRequestWithContext(t.Context(), method, "http://guest:guest@"+r.Address+"/api/"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if reply, _ := io.ReadAll(response.Body); response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, reply)
	}
	return nil
}

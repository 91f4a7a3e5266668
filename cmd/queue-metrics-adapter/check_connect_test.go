package main

import (
	"errors"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/queue-metrics-adapter/test/azuresim"
	"example.com/queue-metrics-adapter/test/process"
)

func TestCheckConnectPrintsValuesAndErrors(t *testing.T) {
	t.Parallel()
	sim := azuresim.New()
	bus := sim.Namespace("contoso.servicebus.windows.net")
	bus.SetQueue("orders", azuresim.Counts{Active: 12000})
	bus.SetLatency(600 * time.Millisecond)
	server, err := sim.Listen(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()

	command := exec.CommandContext(t.Context(), process.Adapter(t), "check", "--connect", "-")
	command.Env = append(server.Env(), "BUS="+bus.ConnectionString())
	command.Stdin = strings.NewReader(`
defaults: {source: bus, namespaces: [shop]}
sources:
  bus: {serviceBus: {connectionString: {env: BUS}}}
  kept: {serviceBus: {connectionString: {secretKeyRef: {name: bus, key: connection}}}}
metrics:
  - {name: orders, queue: orders}
  - {name: typo, queue: ordres}
  - {name: lenient, queue: ordres, allowMissing: true}
  - {name: secret, source: kept, queue: orders}`)
	output, err := command.CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != exitFindings {
		t.Errorf("it ended with %v", err)
	}
	for _, line := range []string{
		`read \d of 4 metrics`, `orders +shop +bus +12000`, `typo +shop +bus +QueueNotFound`, `metric "typo": QueueNotFound: .*"ordres".*`,
		`warning: metric "lenient" .*Check the spelling.`, `metric "secret": SecretUnavailable: .*`, `4 metrics, 0 mistakes, 2 failing to read`,
	} {
		if !regexp.MustCompile("(?m)^" + line + "$").Match(output) {
			t.Errorf("no line matches %s in:\n%s", line, output)
		}
	}
}

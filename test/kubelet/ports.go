package kubelet

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/pflag"

	"example.com/queue-metrics-adapter/test/process"
)

// port pairs the number that a container's arguments ask for with the loopback port that it gets instead.
type port struct {
	asked int32
	local int
}

type ports struct{ secure, health port }

// allotPorts reads the asked-for ports from the arguments, so that a Service or probe that disagrees with them fails here too.
func allotPorts(args []string) (ports, error) {
	var p ports
	flags := pflag.NewFlagSet("container", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.Int32Var(&p.secure.asked, "secure-port", 6443, "")
	flags.Int32Var(&p.health.asked, "health-port", 8081, "")

	var secureErr, healthErr error
	p.secure.local, secureErr = process.FreePort()
	p.health.local, healthErr = process.FreePort()
	err := errors.Join(flags.Parse(args), secureErr, healthErr)
	return p, err
}

func (p ports) flags() []string {
	return []string{"--bind-address=127.0.0.1", "--secure-port=" + strconv.Itoa(p.secure.local), "--health-port=" + strconv.Itoa(p.health.local)}
}

func (p ports) address(asked int32) (string, error) {
	for _, port := range []port{p.secure, p.health} {
		if port.asked == asked && port.local != 0 {
			return process.Address(port.local), nil
		}
	}
	return "", fmt.Errorf("the container doesn't listen on port %d", asked)
}

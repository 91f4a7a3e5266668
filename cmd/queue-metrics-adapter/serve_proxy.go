package main

import (
	"cmp"
	"errors"
	"os"
)

// bypassProxyForAPIServer keeps HTTPS_PROXY, which is meant for Azure and the brokers, away from
// the pod's own API server, whose address no proxy outside the cluster can reach. It goes through
// the environment, since delegated authentication makes a client of its own, and must come before
// the first request, at which Go reads that for good.
func bypassProxyForAPIServer() error {
	upper, lower, host := os.Getenv("NO_PROXY"), os.Getenv("no_proxy"), os.Getenv("KUBERNETES_SERVICE_HOST")
	// Versions of Go differ on which spelling wins.
	return errors.Join(
		os.Setenv("NO_PROXY", cmp.Or(upper, lower)+","+host),
		os.Setenv("no_proxy", cmp.Or(lower, upper)+","+host),
	)
}

package e2e

import (
	"context"
	"encoding/base64"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"example.com/queue-metrics-adapter/test/azuresim"
	"example.com/queue-metrics-adapter/test/controlplane"
)

// checkOutput looks for secrets in all that the adapter has put out, and for a noisy log.
func (s *credentialScene) checkOutput(t *testing.T, release *controlplane.Release) {
	events, err := s.cluster.Kubectl(context.Background(), "get", "events,hpa", "--all-namespaces", "-o", "yaml")
	must(t, err)
	log := release.Logs()
	// A Secret would leak in base64, and a service account token holds no marker.
	leak := regexp.MustCompile(`.*(` + azuresim.Marker + `|` + base64.StdEncoding.EncodeToString([]byte("Endpoint=sb:")) + `|eyJ[\w-]+\.eyJ).*`)
	for where, text := range map[string]string{"the log": log, "an Event": events, "/metrics": s.scrape(t, release)} {
		if line := leak.FindString(text); line != "" {
			t.Errorf("a secret is in %s: %s", where, line)
		}
	}
	for source, outages := range map[string]int{"entry": 1, "ours": 1, "team": 2} {
		if n := strings.Count(log, `source="`+source+`"`); n == 0 || n > 5*outages {
			t.Errorf("%d log entries tell of source %s, want a handful", n, source)
		}
	}
}

// scrape reads the pod's /metrics as the cluster's administrator.
func (s *credentialScene) scrape(t *testing.T, release *controlplane.Release) string {
	config, err := controlplane.LoadConfig(s.cluster.Kubeconfig)
	must(t, err)
	// The pod's certificate is for its Service, and other tests verify it.
	config.CAData, config.CAFile, config.Insecure = nil, "", true
	client, err := rest.HTTPClientFor(config)
	must(t, err)
	defer client.CloseIdleConnections()
	response, err := client.Get("https://" + release.Pods()[0].SecureAddress() + "/metrics")
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("/metrics: %s, %v", response.Status, err)
	}
	return string(body)
}

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"example.com/queue-metrics-adapter/test/need"
	"example.com/queue-metrics-adapter/test/process"
)

// serviceMonitor is the part of that object that says how to scrape.
type serviceMonitor struct {
	Spec struct {
		Selector  metav1.LabelSelector
		Endpoints []struct {
			Port, Scheme  string
			Authorization struct{ Credentials struct{ Name string } }
			TLSConfig     struct {
				ServerName string
				CA         struct{ Secret struct{ Name, Key string } }
			}
			Relabelings []map[string]json.RawMessage
		}
	}
}

// prometheus is a real Prometheus, set up from manifests/monitoring as the Prometheus Operator would do it.
type prometheus struct {
	t   *testing.T
	url string
	// rules and dashboard are as the chart renders them.
	rules, dashboard string
}

func startPrometheus(t *testing.T, install *sharedInstall) *prometheus {
	t.Helper()
	program, dir, ctx := need.Program(t, "prometheus"), t.TempDir(), t.Context()
	root, err := process.Root()
	must(t, err)
	deployment, err := install.release.Deployment(ctx)
	must(t, err)
	render := func(template string) []byte {
		text, err := install.cluster.Helm(ctx, "template", "monitoring", filepath.Join(root, "manifests", "monitoring"),
			"-n", sharedNamespace, "--set", "service="+deployment.Name, "--show-only", "templates/"+template)
		must(t, err)
		return []byte(text)
	}
	must(t, install.cluster.Apply(ctx, string(render("rbac.yaml"))))
	var monitor serviceMonitor
	var rule struct{ Spec json.RawMessage }
	var dashboard struct{ Data map[string]string }
	must(t, yaml.Unmarshal(render("servicemonitor.yaml"), &monitor))
	must(t, yaml.Unmarshal(render("prometheusrule.yaml"), &rule))
	must(t, yaml.Unmarshal(render("dashboard.yaml"), &dashboard))

	port := process.Port(t)
	must(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), rule.Spec, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(scrapeConfig(t, install, monitor, dir)), 0o600))
	child := process.StartFor(t, process.Command{Path: program, Dir: dir, Args: []string{"--web.listen-address=" + process.Address(port)}})
	p := &prometheus{t: t, url: "http://" + process.Address(port), rules: string(rule.Spec), dashboard: dashboard.Data["queue-metrics-adapter.json"]}
	must(t, child.Await(ctx, func() error {
		_, err := p.query("1 + vector(1)")
		return err
	}))
	return p
}

// scrapeConfig follows the ServiceMonitor to the Service, the token and the CA. Only the pods' addresses are its own.
func scrapeConfig(t *testing.T, install *sharedInstall, monitor serviceMonitor, dir string) string {
	t.Helper()
	endpoint, core := monitor.Spec.Endpoints[0], install.cluster.Client.CoreV1()
	services, err := core.Services(sharedNamespace).List(t.Context(), metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(&monitor.Spec.Selector)})
	must(t, err)
	if len(services.Items) != 1 || services.Items[0].Spec.Ports[0].Name != endpoint.Port {
		t.Fatalf("the ServiceMonitor selects %+v, want one Service with the port %s", services.Items, endpoint.Port)
	}
	ca, err := core.Secrets(sharedNamespace).Get(t.Context(), endpoint.TLSConfig.CA.Secret.Name, metav1.GetOptions{})
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "ca.crt"), ca.Data[endpoint.TLSConfig.CA.Secret.Key], 0o600))
	// This control plane has no controller to fill the Secret, so the token is asked for.
	secret, err := core.Secrets(sharedNamespace).Get(t.Context(), endpoint.Authorization.Credentials.Name, metav1.GetOptions{})
	must(t, err)
	token := kubectl(t, install.cluster, "create", "token", "-n", sharedNamespace, secret.Annotations["kubernetes.io/service-account.name"])

	var targets []string
	for _, pod := range install.release.Pods() {
		targets = append(targets, fmt.Sprintf("{targets: [%q], labels: {namespace: %s, pod: %s, service: %s, __meta_kubernetes_service_name: %[4]s}}",
			pod.SecureAddress(), pod.Namespace, pod.Name, services.Items[0].Name))
	}
	relabelings, err := json.Marshal(endpoint.Relabelings)
	must(t, err)
	return fmt.Sprintf(`
global: {scrape_interval: 5s, evaluation_interval: 2s}
rule_files: [rules.yaml]
scrape_configs:
  - job_name: serviceMonitor
    scheme: %s
    authorization: {credentials: %q}
    tls_config: {ca_file: ca.crt, server_name: %s}
    static_configs: [%s]
    relabel_configs: %s
`, endpoint.Scheme, strings.TrimSpace(token), endpoint.TLSConfig.ServerName, strings.Join(targets, ", "),
		strings.NewReplacer("sourceLabels", "source_labels", "targetLabel", "target_label").Replace(string(relabelings)))
}

// get returns the data of an API call.
func (p *prometheus) get(path string) (json.RawMessage, error) {
	response, err := http.Get(p.url + "/api/v1/" + path)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var reply struct {
		Error string
		Data  json.RawMessage
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return nil, err
	}
	if reply.Error != "" {
		return nil, fmt.Errorf("%s: %s", path, reply.Error)
	}
	return reply.Data, nil
}

// query returns the series that an expression gives now.
func (p *prometheus) query(expression string) ([]json.RawMessage, error) {
	data, err := p.get("query?query=" + url.QueryEscape(expression))
	if err != nil {
		return nil, err
	}
	var vector struct{ Result []json.RawMessage }
	err = json.Unmarshal(data, &vector)
	return vector.Result, err
}

// await waits until an expression gives a series.
func (p *prometheus) await(expression string) {
	p.t.Helper()
	await(p.t, func() error {
		series, err := p.query(expression)
		if err == nil && len(series) == 0 {
			err = fmt.Errorf("Prometheus has nothing for %s", expression)
		}
		return err
	})
}

package chart

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"example.com/queue-metrics-adapter/test/need"
)

func TestKeyWithNothingAfterItKeepsItsDefault(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("../../manifests/chart/values.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var defaults map[string]json.RawMessage
	if err := yaml.Unmarshal(text, &defaults); err != nil {
		t.Fatal(err)
	}
	for _, removable := range []string{"resources", "nodeSelector", "podSecurityContext", "securityContext"} {
		delete(defaults, removable)
	}
	var sections, leaves string
	for key, value := range defaults {
		sections += key + ":\n"
		leaves += key + ":\n"
		var section map[string]json.RawMessage
		if json.Unmarshal(value, &section) == nil {
			for leaf := range section {
				leaves += "  " + leaf + ":\n"
			}
		}
	}
	want, _ := template(t, "a", "")
	for _, values := range []string{sections, leaves} {
		got, err := template(t, "a", values)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%v, with\n%s\n%s", err, values, diff)
		}
	}
}

func TestFalseIsNotTakenForNothing(t *testing.T) {
	t.Parallel()
	objects := render(t, "a", "{serviceAccount: {create: false}, podDisruptionBudget: {enabled: false}}")
	for _, kind := range []string{"ServiceAccount", "PodDisruptionBudget"} {
		if _, ok := objects[kind]; ok {
			t.Errorf("a %s is rendered", kind)
		}
	}
}

func TestEachVariableIsSetOnce(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ values, name, want string }{
		{"", "GOMEMLIMIT", "limits.memory"},
		{"resources: {limits: null}", "GOMEMLIMIT", ""},
		{"resources: null", "GOMEMLIMIT", ""},
		{"extraEnv: [{name: GOMEMLIMIT, value: 1GiB}]", "GOMEMLIMIT", "1GiB"},
		{"{azure: {clientId: a}, extraEnv: [{name: AZURE_CLIENT_ID, value: b}]}", "AZURE_CLIENT_ID", "b"},
	} {
		var got []string
		for _, variable := range as[appsv1.Deployment](t, render(t, "a", test.values)["Deployment"]).Spec.Template.Spec.Containers[0].Env {
			if variable.Name == test.name {
				got = append(got, origin(variable))
			}
		}
		if strings.Join(got, ",") != test.want {
			t.Errorf("%s: %s is %q, want %q", test.values, test.name, got, test.want)
		}
	}
}

func origin(variable corev1.EnvVar) string {
	if variable.ValueFrom != nil {
		return variable.ValueFrom.ResourceFieldRef.Resource
	}
	return variable.Value
}

func TestFileThatDoesNotParseIsNotQuoted(t *testing.T) {
	t.Parallel()
	for _, password := range []string{"*hunter2", "{{hunter2}}", "!!int hunter2"} {
		out, err := template(t, "a", "config: 'sources: {a: {redis: {password: "+password+" }}}'")
		if err == nil || !strings.Contains(out, "config.yaml is not a YAML map") || strings.Contains(out, "hunter2") {
			t.Errorf("%s: %v: %.300s", password, err, out)
		}
	}
}

func TestEmptyKeyDoesNotTurnMonitoringOff(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"rules", "dashboard"} {
		out, err := exec.Command(need.Program(t, "helm"), "template", "a", "../../manifests/monitoring", "--set", key+"=null").CombinedOutput()
		if err == nil || !strings.Contains(string(out), key) {
			t.Errorf("%s: want an error that names it, got %v: %.300s", key, err, out)
		}
	}
}

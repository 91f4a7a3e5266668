package controlplane_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/queue-metrics-adapter/test/controlplane"
	"example.com/queue-metrics-adapter/test/kubelet"
)

const (
	printer = `#!/bin/sh
while :; do echo "$1 $(/bin/cat "$2") $EXTRA"; /bin/sleep 0.2; done
`
	secret = `
apiVersion: v1
kind: Secret
metadata: {name: greeting}
stringData: {text: %s}
`
	pod = `
apiVersion: v1
kind: Pod
metadata: {name: %[1]s}
spec:
  volumes: [{name: greeting, secret: {secretName: greeting}}]
  containers:
    - name: main
      image: %[1]s:1
      args: ["$(POD)", /etc/greeting/text]
      env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
      volumeMounts: [{name: greeting, mountPath: /etc/greeting}]
      %[2]s
`
)

// Every other test trusts the node to run a pod as written and to notice a restart.
func TestNodeRunsPodsAsAKubeletWould(t *testing.T) {
	cluster := controlplane.StartFor(t)
	script := filepath.Join(t.TempDir(), "printer")
	must(t, os.WriteFile(script, []byte(printer), 0o700))
	must(t, cluster.Apply(t.Context(), fmt.Sprintf(secret, "hello")+
		"---"+fmt.Sprintf(pod, "healthy", "")+
		"---"+fmt.Sprintf(pod, "deaf", "livenessProbe: {httpGet: {port: 8081}, periodSeconds: 1}")))

	await := func(image string, get func(*kubelet.Pod) string, want string) {
		t.Helper()
		must(t, controlplane.Await(t.Context(), func() error {
			pods := cluster.Node.Pods(image)
			if len(pods) == 0 {
				return errors.New("no pod")
			}
			if got := get(pods[0]); !strings.Contains(got, want) {
				return fmt.Errorf("got %q, want %q in it", got, want)
			}
			return nil
		}))
	}
	faults := func(p *kubelet.Pod) string { return strings.Join(p.Faults(), "\n") }

	await("healthy", (*kubelet.Pod).Waiting, "ImagePullBackOff")
	cluster.Node.Load("healthy", kubelet.Image{Binary: script, Env: []string{"EXTRA=extra"}})
	cluster.Node.Load("deaf", kubelet.Image{Binary: script})
	await("healthy", (*kubelet.Pod).Logs, "healthy hello extra\n")

	must(t, cluster.Apply(t.Context(), fmt.Sprintf(secret, "goodbye")))
	await("healthy", (*kubelet.Pod).Logs, "healthy goodbye extra\n")
	await("deaf", faults, "its liveness probe failed")

	healthy := cluster.Node.Pods("healthy")[0]
	if !healthy.Ready() || faults(healthy) != "" {
		t.Fatalf("the healthy pod: ready %v, faults %q", healthy.Ready(), faults(healthy))
	}
	healthy.Process().Kill()
	await("healthy", faults, "its process ended")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

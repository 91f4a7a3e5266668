package controlplane

import (
	"testing"

	"example.com/queue-metrics-adapter/test/need"
)

// Need ends a test for which the Kubernetes programs are missing.
func Need(t testing.TB) {
	t.Helper()
	for _, program := range Programs() {
		need.Program(t, program)
	}
}

// StartFor starts a cluster for the length of a test.
func StartFor(t testing.TB) *Cluster {
	t.Helper()
	Need(t)
	c, err := Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Stop)
	return c
}

// ReleaseFor is NewRelease for a test, which fails if a kubelet would have restarted one of the pods.
func (c *Cluster) ReleaseFor(t testing.TB, options ReleaseOptions) *Release {
	t.Helper()
	r, err := c.NewRelease(options)
	if err != nil {
		t.Fatal(err)
	}
	r.Watch(t)
	return r
}

// Watch fails the test, at its end, for each of the release's Faults. A failed test gets the pods' logs.
func (r *Release) Watch(t testing.TB) {
	t.Cleanup(func() {
		for _, fault := range r.Faults() {
			t.Error(fault)
		}
		if t.Failed() {
			t.Log(r.Logs())
		}
	})
}

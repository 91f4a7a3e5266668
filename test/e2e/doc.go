// Package e2e tests the built adapter, installed from the chart, on a real control plane.
//
// A scenario that needs only configuration and workloads takes a tenant of the shared install, with newTenant.
// One that installs, breaks or removes the adapter takes ownCluster. All run in parallel.
package e2e

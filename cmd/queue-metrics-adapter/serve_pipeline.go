package main

import (
	"context"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"example.com/queue-metrics-adapter/adapter/config"
	"example.com/queue-metrics-adapter/adapter/health"
	"example.com/queue-metrics-adapter/adapter/monitoring"
	"example.com/queue-metrics-adapter/adapter/poller"
	"example.com/queue-metrics-adapter/adapter/readings"
	"example.com/queue-metrics-adapter/adapter/reload"
	"example.com/queue-metrics-adapter/adapter/server"
	"example.com/queue-metrics-adapter/providers/catalog"
	"example.com/queue-metrics-adapter/providers/credentials"
)

// pipeline is the way from configuration to readings, which is the same in a cluster and standalone.
type pipeline struct {
	reloader    *reload.Reloader
	credentials *credentials.Store
	poller      *poller.Poller
	readings    *readings.Store
	requests    *monitoring.Requests
	readiness   health.Readiness
}

// newPipeline wires the stages. client is nil where there is no cluster.
func newPipeline(options serveOptions, client kubernetes.Interface) *pipeline {
	access := credentials.Options{
		Namespace:    options.install.Namespace,
		CASecret:     options.install.CASecret(),
		GrantCommand: options.install.SecretCommand,
		TrustedHosts: options.trustedHosts,
	}
	if client != nil {
		access.GetSecret = secretGetter(client)
	}

	p := &pipeline{credentials: credentials.NewStore(access), readings: readings.NewStore(os.Getenv("POD_NAME"))}
	p.requests = monitoring.NewRequests()
	p.poller = poller.New(p.readings, p.credentials, poller.Options{OnRequest: p.requests.Observe})
	loader := config.NewLoader(config.Options{Kinds: catalog.Kinds(), AllowLocalValues: options.allowLocalValues})
	p.reloader = reload.New(loader, func(cfg *config.Config) {
		p.requests.Apply(cfg)
		p.poller.Apply(cfg)
	})
	return p
}

func secretGetter(client kubernetes.Interface) func(context.Context, string, string) (map[string][]byte, error) {
	return func(ctx context.Context, namespace, name string) (map[string][]byte, error) {
		secret, err := client.CoreV1().Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return secret.Data, nil
	}
}

// poll reads the brokers until ctx ends.
func (p *pipeline) poll(ctx context.Context) {
	defer p.credentials.Close()
	p.poller.Run(ctx)
}

// awaitReady reports false if ctx ends before the adapter turns ready.
func (p *pipeline) awaitReady(ctx context.Context) bool {
	return p.readiness.Await(ctx, func() bool { return p.reloader.Current() != nil && p.poller.Settled() })
}

// serverOptions takes a nil certificateExpiry where there is no certificate.
func (p *pipeline) serverOptions(options serveOptions, certificateExpiry func() time.Time) server.Options {
	state := monitoring.State{Report: p.readings.Report, Tokens: p.credentials.Tokens, ConfigLost: p.reloader.Lost, CertificateExpiry: certificateExpiry}
	return server.Options{APIs: options.install.APIs, Readings: p.readings, Ready: &p.readiness, Monitoring: monitoring.Handler(state, p.requests)}
}

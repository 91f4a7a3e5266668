package main

import (
	"context"
	"net"
	"sync"

	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	"example.com/queue-metrics-adapter/adapter/config"
	"example.com/queue-metrics-adapter/adapter/server"
)

// serveStandalone runs the adapter on a file until ctx ends. A cluster, if given, only supplies Secrets.
func serveStandalone(ctx context.Context, options serveOptions) error {
	file, err := config.ReadFile(options.configFile)
	if err != nil {
		return wrongCall("--config: %w", err)
	}
	var client kubernetes.Interface
	if options.kubeconfig != "" {
		if client, err = options.connect(); err != nil {
			return err
		}
	}
	pipeline := newPipeline(options, client)
	handler, err := server.Standalone(pipeline.serverOptions(options, nil))
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", options.listen)
	if err != nil {
		return err
	}

	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	running.Go(func() { pipeline.reloader.FollowFile(ctx, file) })
	running.Go(func() { pipeline.poll(ctx) })
	running.Go(func() { pipeline.awaitReady(ctx) })

	klog.InfoS("Serving standalone", "url", "http://"+listener.Addr().String(), "apis", &options.install.APIs)
	return server.ServePlain(ctx, listener, handler)
}

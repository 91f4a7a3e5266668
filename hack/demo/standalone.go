package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"

	"example.com/queue-metrics-adapter/test/azuresim"
	"example.com/queue-metrics-adapter/test/controlplane"
	"example.com/queue-metrics-adapter/test/kubelet"
	"example.com/queue-metrics-adapter/test/process"
)

// standaloneStage is the adapter alone, over plain HTTP.
type standaloneStage struct {
	adapter *process.Process
	url     string
}

func startStandalone(ctx context.Context, adapter kubelet.Image, bus *azuresim.Namespace, dir string) (stage, error) {
	config := filepath.Join(dir, "config.yaml")
	if err := os.WriteFile(config, fmt.Appendf(nil, configuration, "{env: BUS}"), 0o600); err != nil {
		return nil, err
	}
	port, err := process.FreePort()
	if err != nil {
		return nil, err
	}
	s := &standaloneStage{url: "http://" + process.Address(port) + controlplane.ExternalPath(namespace, queue)}
	s.adapter, err = process.Start(process.Command{
		Path: adapter.Binary,
		Args: []string{"serve", "--standalone", "--config", config, "--listen", process.Address(port)},
		Env:  append(adapter.Env, "BUS="+bus.ConnectionString()),
	})
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(ctx, controlplane.Patience)
	defer cancel()
	err = s.adapter.Await(ctx, func() error {
		_, _, err := s.observe(ctx)
		return err
	})
	if err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func (s *standaloneStage) observe(ctx context.Context) (float64, int, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url, nil)
	if err != nil {
		return 0, 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, 0, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, 0, err
	}
	metric, err := controlplane.ParseValue(reply)
	return metric, int(math.Ceil(metric / perReplica)), err
}

func (s *standaloneStage) hints() []string { return []string{"curl " + s.url} }

func (s *standaloneStage) stop() { s.adapter.Stop() }

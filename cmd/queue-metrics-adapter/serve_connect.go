package main

import (
	"errors"
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"example.com/queue-metrics-adapter/rbac"
)

// connect returns the cluster's client, and completes the install with its namespace. It takes
// no cluster from KUBECONFIG or the home folder: serve registers itself in the one that it is given.
func (o *serveOptions) connect() (kubernetes.Interface, error) {
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(&clientcmd.ClientConfigLoadingRules{ExplicitPath: o.kubeconfig}, &clientcmd.ConfigOverrides{})
	load := loader.ClientConfig
	if o.kubeconfig == "" {
		if err := bypassProxyForAPIServer(); err != nil {
			return nil, err
		}
		load = rest.InClusterConfig
	}
	cluster, err := load()
	if errors.Is(err, rest.ErrNotInCluster) {
		return nil, wrongCall("this is not a pod: give --kubeconfig, or --standalone --config FILE")
	} else if err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}

	if o.install.Namespace == "" {
		o.install.Namespace = os.Getenv("POD_NAMESPACE")
	}
	if o.install.Namespace == "" {
		if o.install.Namespace, _, err = loader.Namespace(); err != nil {
			return nil, fmt.Errorf("finding the namespace: %w", err)
		}
	}
	if err := completeInstall(&o.install); err != nil {
		return nil, err
	}

	cluster.UserAgent = rbac.Product + "/" + buildInfo().Version
	cluster.ContentType = runtime.ContentTypeProtobuf
	cluster.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	// The default of 5 a second would queue callers' access reviews behind a start's Secret reads.
	cluster.QPS, cluster.Burst = 200, 400
	return kubernetes.NewForConfig(cluster)
}

package main

import (
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"
)

// kubectlFlags find a cluster as kubectl does, through KUBECONFIG and the home folder too.
type kubectlFlags struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
}

func (k *kubectlFlags) addTo(flags *pflag.FlagSet, namespaceUsage string) {
	flags.StringVar(&k.kubeconfig, "kubeconfig", "", "the kubeconfig file (default: KUBECONFIG, or ~/.kube/config)")
	flags.StringVar(&k.overrides.CurrentContext, "context", "", "the kubeconfig's context to use")
	flags.StringVarP(&k.overrides.Context.Namespace, "namespace", "n", "", namespaceUsage)
}

func (k *kubectlFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = k.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &k.overrides)
}

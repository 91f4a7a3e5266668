package main

import (
	"cmp"
	"net"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"example.com/queue-metrics-adapter/adapter/server"
	"example.com/queue-metrics-adapter/rbac"
)

// maxVerbosity stops short of 8, from which client-go logs bodies: Secrets, ConfigMaps and callers' tokens.
const maxVerbosity = 7

type serveOptions struct {
	install          rbac.Install
	kubeconfig       string
	allowLocalValues bool
	trustedHosts     []string
	verbosity        uint

	bindAddress                         net.IP
	securePort, servicePort, healthPort uint16
	tlsDir                              string
	drainFor                            time.Duration

	standalone         bool
	configFile, listen string
}

func newServeCommand() *cobra.Command {
	var options serveOptions
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the adapter, in a cluster or standalone",
		Example: `  queue-metrics-adapter serve --config-map queue-metrics-adapter
  queue-metrics-adapter serve --standalone --config config.yaml`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := options.complete(command.Flags()); err != nil {
				return err
			}
			if err := new(klog.Level).Set(strconv.Itoa(int(min(options.verbosity, maxVerbosity)))); err != nil {
				return err
			}
			if options.standalone {
				return serveStandalone(command.Context(), options)
			}
			return serveCluster(command.Context(), options)
		},
	}
	flags := command.Flags()
	addInstallFlags(flags, &options.install)
	flags.StringVarP(&options.install.Namespace, "namespace", "n", "", "the adapter's namespace (default: the pod's, or the kubeconfig's)")
	flags.StringVar(&options.kubeconfig, "kubeconfig", "", "kubeconfig, also for delegated authentication and authorization (default: the pod's service account)")
	flags.BoolVar(&options.allowLocalValues, "allow-local-values", false, "let the ConfigMap use env, file and tokenFile, and so read the pod's own token")
	flags.StringSliceVar(&options.trustedHosts, "trusted-hosts", nil, "hosts that may be sent Entra tokens besides Azure's own, as HOST or *.DOMAIN")
	flags.UintVarP(&options.verbosity, "v", "v", 0, "log verbosity; above 7 is the same as 7")

	flags.IPVar(&options.bindAddress, "bind-address", nil, "address of both ports (default: every address)")
	flags.Uint16Var(&options.securePort, "secure-port", 6443, "HTTPS port, for the metrics APIs and /metrics")
	flags.Uint16Var(&options.servicePort, "service-port", 0, "the Service's port, for the APIService (default: --secure-port)")
	flags.Uint16Var(&options.healthPort, "health-port", 8081, "plain HTTP port, for /livez and /readyz")
	flags.StringVar(&options.tlsDir, "tls-dir", "", "folder with tls.crt, tls.key and ca.crt (default: a self-managed CA)")
	flags.DurationVar(&options.drainFor, "shutdown-delay", 5*time.Second, "how long to go on serving after SIGTERM, while the Service stops sending")

	flags.BoolVar(&options.standalone, "standalone", false, "serve over plain HTTP on loopback, with no cluster")
	flags.StringVar(&options.configFile, "config", "", "with --standalone: the configuration file, whose edits are followed")
	flags.StringVar(&options.listen, "listen", "127.0.0.1:8080", "with --standalone: the loopback address")
	return command
}

func (o *serveOptions) complete(flags *pflag.FlagSet) error {
	if !o.standalone {
		if o.configFile != "" || flags.Changed("listen") {
			return wrongCall("--config and --listen need --standalone; in a cluster the configuration comes from --config-map")
		}
		if o.securePort == 0 || o.securePort == o.healthPort {
			return wrongCall("--secure-port must be a port other than 0 and --health-port")
		}
		o.servicePort = cmp.Or(o.servicePort, o.securePort)
		o.install.SelfManagedTLS = o.tlsDir == ""
		return nil
	}

	for _, name := range []string{"config-map", "bind-address", "secure-port", "service-port", "health-port", "tls-dir", "shutdown-delay"} {
		if flags.Changed(name) {
			return wrongCall("--%s has no meaning with --standalone, which serves --config on --listen", name)
		}
	}
	if o.configFile == "" {
		return wrongCall("--standalone needs --config FILE")
	}
	if err := server.CheckLoopback(o.listen); err != nil {
		return wrongCall("--listen: %w", err)
	}
	o.allowLocalValues = true
	return nil
}

func (o *serveOptions) listenOn(port uint16) (net.Listener, error) {
	host := ""
	if o.bindAddress != nil {
		host = o.bindAddress.String()
	}
	return net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(int(port))))
}

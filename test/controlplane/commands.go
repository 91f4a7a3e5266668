package controlplane

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Command prepares a program to run against this cluster as its administrator, and never against the user's own.
func (c *Cluster) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = []string{"KUBECONFIG=" + c.Kubeconfig, "HOME=" + c.path("home"), "PATH=" + os.Getenv("PATH")}
	return cmd
}

// Run runs a program to its end and returns its standard output. The error quotes its standard error.
func (c *Cluster) Run(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	var stderr strings.Builder
	cmd := c.Command(ctx, program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", filepath.Base(program), strings.Join(args, " "), err, stderr.String())
	}
	return string(out), err
}

// Kubectl runs kubectl.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) (string, error) {
	return c.Run(ctx, "kubectl", args...)
}

// Helm runs helm.
func (c *Cluster) Helm(ctx context.Context, args ...string) (string, error) {
	return c.Run(ctx, "helm", args...)
}

// Apply runs kubectl apply on the manifests, with any further arguments.
func (c *Cluster) Apply(ctx context.Context, manifests string, args ...string) error {
	return c.kubectlOn(ctx, "apply", manifests, args)
}

// Delete runs kubectl delete on the manifests, with any further arguments.
func (c *Cluster) Delete(ctx context.Context, manifests string, args ...string) error {
	return c.kubectlOn(ctx, "delete", manifests, args)
}

func (c *Cluster) kubectlOn(ctx context.Context, verb, manifests string, args []string) error {
	file, err := c.writeTemp("manifests-*.yaml", []byte(manifests))
	if err != nil {
		return err
	}
	_, err = c.Kubectl(ctx, append([]string{verb, "-f", file}, args...)...)
	return err
}

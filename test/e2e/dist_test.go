package e2e

import (
	"crypto/sha256"
	"crypto/x509"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"

	"example.com/queue-metrics-adapter/test/controlplane"
	"example.com/queue-metrics-adapter/test/need"
	"example.com/queue-metrics-adapter/test/process"
)

// Pods run in a temporary folder, and the chart is the packaged one, so nothing here can lean on the checkout.
func TestEveryWayToGetTheBinaryRunsTheMainJob(t *testing.T) {
	t.Parallel()
	controlplane.Need(t)
	if runtime.GOOS != "linux" {
		need.Missing(t, "the image's binary runs only on Linux")
	}
	const version = "1.2.3-test"
	dist, installed := t.TempDir(), t.TempDir()
	inCheckout(t, nil, "make", "dist", "DIST="+dist, "VERSION="+version, "PLATFORMS=linux/"+runtime.GOARCH)
	inCheckout(t, []string{"GOBIN=" + installed}, "go", "install", "./cmd/...")

	checksumsCoverEveryFile(t, dist)
	for _, shell := range []string{"bash", "zsh", "fish", "ps1"} {
		script, err := os.ReadFile(filepath.Join(dist, "queue-metrics-adapter."+shell))
		must(t, err)
		must(t, contains(string(script), "queue-metrics-adapter", "__complete"))
	}
	released := filepath.Join(dist, "queue-metrics-adapter-linux-"+runtime.GOARCH)
	said, err := exec.Command(released, "version").Output()
	must(t, err)
	must(t, contains(string(said), version))
	fromImage := entrypointOfImage(t, filepath.Join(dist, "queue-metrics-adapter-"+version+".oci.tar"))

	cluster := ownCluster(t)
	shop := newShop(t, cluster, newBus(t, "dist"))
	for _, way := range []struct{ name, binary string }{
		{"released", released}, {"image", fromImage}, {"installed", filepath.Join(installed, "queue-metrics-adapter")},
	} {
		release := cluster.ReleaseFor(t, controlplane.ReleaseOptions{
			Name: way.name, Namespace: way.name, Binary: way.binary, Env: suite.azureEnv,
			Chart: filepath.Join(dist, "queue-metrics-adapter-"+version+".tgz"),
		})
		must(t, release.Install(t.Context(), shop.values(t, way.name), "replicas: 1"))
		awaitVerifiedService(t, cluster, release)
		shop.scales(t)

		deployment, err := release.Deployment(t.Context())
		must(t, err)
		must(t, contains(deployment.Spec.Template.Spec.Containers[0].Image, ":"+version))
		must(t, release.Uninstall(t.Context()))
		await(t, func() error {
			if _, err := cluster.APIService(t.Context(), controlplane.ExternalAPI); err == nil {
				return errors.New("the APIService remains")
			}
			return nil
		})
	}
}

func inCheckout(t *testing.T, env []string, program string, args ...string) {
	t.Helper()
	root, err := process.Root()
	must(t, err)
	must(t, process.StartFor(t, process.Command{Path: need.Program(t, program), Args: args, Env: env, Dir: root}).Wait())
}

func checksumsCoverEveryFile(t *testing.T, dist string) {
	t.Helper()
	files, err := os.ReadDir(dist)
	must(t, err)
	var want strings.Builder
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(dist, file.Name()))
		must(t, err)
		if file.Name() != "checksums.txt" {
			fmt.Fprintf(&want, "%x  %s\n", sha256.Sum256(content), file.Name())
		}
	}
	got, err := os.ReadFile(filepath.Join(dist, "checksums.txt"))
	if err != nil || string(got) != want.String() {
		t.Errorf("checksums.txt is (%v)\n%s\nwant\n%s", err, got, &want)
	}
}

// entrypointOfImage unpacks an OCI archive as a runtime would, checks that it can stand with no base image, and returns its program.
func entrypointOfImage(t *testing.T, archive string) string {
	t.Helper()
	layout, rootFS := t.TempDir(), t.TempDir()
	inCheckout(t, nil, "tar", "-xf", archive, "-C", layout)

	type descriptor struct{ Digest string }
	blob := func(d descriptor) string {
		return filepath.Join(layout, "blobs", strings.Replace(d.Digest, ":", "/", 1))
	}
	type index struct{ Manifests []descriptor }
	platforms := readJSON[index](t, blob(readJSON[index](t, filepath.Join(layout, "index.json")).Manifests[0]))
	manifest := readJSON[struct {
		Config descriptor
		Layers []descriptor
	}](t, blob(platforms.Manifests[0]))
	config := readJSON[struct {
		Config struct {
			User       string
			Entrypoint []string
		}
	}](t, blob(manifest.Config)).Config
	for _, layer := range manifest.Layers {
		inCheckout(t, nil, "tar", "-xzf", blob(layer), "-C", rootFS)
	}

	if config.User != "65532:65532" {
		t.Errorf("the image runs as %q, want the chart's non-root user", config.User)
	}
	roots, err := cert.CertsFromFile(filepath.Join(rootFS, "etc/ssl/certs/ca-certificates.crt"))
	must(t, err)
	if !slices.ContainsFunc(roots, func(root *x509.Certificate) bool { return root.Subject.CommonName == "DigiCert Global Root G2" }) {
		t.Errorf("the root of Azure's certificates isn't among the image's %d", len(roots))
	}
	entrypoint := filepath.Join(rootFS, config.Entrypoint[0])
	binary, err := elf.Open(entrypoint)
	must(t, err)
	defer binary.Close()
	if binary.Section(".interp") != nil {
		t.Error("the image's binary isn't static")
	}
	return entrypoint
}

func readJSON[T any](t *testing.T, path string) (value T) {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	must(t, json.Unmarshal(text, &value))
	return value
}

package config

import (
	"io"
	"os"
	"strings"

	"go.yaml.in/yaml/v4"
)

const (
	// MaxFileBytes is the size of the largest file, and of a whole ConfigMap.
	MaxFileBytes = 1 << 20
	// maxManifestBytes leaves room for the indentation and annotations around a full ConfigMap.
	maxManifestBytes = 8 << 20
)

// File is one configuration file: a key of the ConfigMap, or a file on disk.
type File struct {
	Name string
	Data []byte

	// Unpack sets these for a file that lies within a manifest or Helm values.
	embedded    bool
	helmKey     string     // its place in Helm values
	misnamed    bool       // a ConfigMap's key that serve would ignore
	origin      string     // the outer file, which problems name
	linesBefore int        // where Data begins in it
	helmValue   *yaml.Node // in place of Data, for a map that Helm will write out again
}

// IsFileName reports whether a ConfigMap's key holds a configuration file.
func IsFileName(key string) bool {
	return strings.HasSuffix(key, ".yaml") || strings.HasSuffix(key, ".yml")
}

// ReadFile reads a file from disk, as Read does.
func ReadFile(path string) (File, error) {
	file, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer func() { _ = file.Close() }()
	return Read(path, file)
}

// Read reads a file. It stops just past the largest size limit, which loading then reports.
func Read(name string, from io.Reader) (File, error) {
	data, err := io.ReadAll(io.LimitReader(from, maxManifestBytes+1))
	return File{Name: name, Data: data}, err
}

// Embedded reports whether the file lay within a manifest or Helm values, and so is meant for a cluster.
func (f File) Embedded() bool {
	return f.embedded
}

// label is the file's name in problems.
func (f File) label() string {
	if f.origin != "" {
		return f.origin
	}
	return f.Name
}

func (f File) problem(line int, what, fix string) Problem {
	return Problem{File: f.label(), Line: f.linesBefore + max(line, 1), What: what, Fix: fix}
}

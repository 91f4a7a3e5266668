// Package reload follows the configuration, in a ConfigMap or a file, and applies each version.
package reload

import (
	"bytes"
	"slices"
	"sync/atomic"

	"k8s.io/klog/v2"

	"example.com/queue-metrics-adapter/adapter/config"
)

// Reloader loads each version of one ConfigMap or file.
type Reloader struct {
	loader *config.Loader
	apply  func(*config.Config)

	files   []config.File
	current atomic.Pointer[config.Config]
	lost    atomic.Bool
}

// New returns a Reloader that hands each version to apply.
func New(loader *config.Loader, apply func(*config.Config)) *Reloader {
	return &Reloader{loader: loader, apply: apply}
}

// Current is the configuration last applied, or nil before the first.
func (r *Reloader) Current() *config.Config {
	return r.current.Load()
}

// Lost reports whether the ConfigMap or file is missing now.
func (r *Reloader) Lost() bool {
	return r.lost.Load()
}

// load applies the files if they have changed. It logs and returns the problems that are new.
func (r *Reloader) load(files []config.File) (news []config.Problem) {
	previous := r.Current()
	if previous != nil && slices.EqualFunc(files, r.files, sameFile) {
		return nil
	}
	loaded := r.loader.Load(files)
	r.apply(loaded)
	r.files = files
	r.current.Store(loaded)
	klog.InfoS("Loaded the configuration", "files", len(files), "metrics", len(loaded.Metrics), "errors", loaded.Errors())

	// A problem that an edit above it has moved to another line is no news.
	known := map[config.Problem]bool{}
	if previous != nil {
		for _, problem := range previous.Problems {
			known[withoutLine(problem)] = true
		}
	}
	for _, problem := range loaded.Problems {
		if known[withoutLine(problem)] {
			continue
		}
		news = append(news, problem)
		if problem.Warning {
			klog.Warning(problem)
		} else {
			klog.Error(problem)
		}
	}
	return news
}

func sameFile(a, b config.File) bool {
	return a.Name == b.Name && bytes.Equal(a.Data, b.Data)
}

func withoutLine(problem config.Problem) config.Problem {
	problem.Line = 0
	return problem
}

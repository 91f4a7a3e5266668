package main

import (
	"errors"
	"io"
	"strings"
	"testing"

	"example.com/queue-metrics-adapter/adapter/config"
)

func TestCheckSpellsOutWhatATerminalWouldObey(t *testing.T) {
	var out strings.Builder
	files := []config.File{{Name: "a\x1b[2J.yaml", Data: []byte("unknown: 1")}}
	err := check(t.Context(), checkOptions{}, files, &out, io.Discard)
	if !errors.Is(err, errFindings) || !strings.HasPrefix(out.String(), `a\x1b[2J.yaml:1: `) || strings.Contains(out.String(), "\x1b") {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

package process

import (
	"strings"
	"sync"
)

const tailLines = 60

// output is a buffer that may be read while the child writes.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(b)
}

// Output is all that the child has written so far, to standard output and standard error.
func (p *Process) Output() string {
	p.output.mu.Lock()
	defer p.output.mu.Unlock()
	return p.output.text.String()
}

// Tail is the last screen of Output.
func (p *Process) Tail() string {
	lines := strings.SplitAfter(p.Output(), "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines):], "")
}

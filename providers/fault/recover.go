package fault

import (
	"context"
	"runtime/debug"

	"k8s.io/klog/v2"
)

// Recover turns a panic into a BadReply in *err, and logs the stack. SDKs panic on replies that
// they don't expect, so every goroutine that calls one defers it.
func Recover(ctx context.Context, err *error) {
	cause := recover()
	if cause == nil {
		return
	}
	// Only the runtime's own messages are known to hold no part of a reply.
	text := "withheld, since it may quote a secret"
	if runtimeErr, ok := cause.(interface {
		error
		RuntimeError()
	}); ok {
		text = runtimeErr.Error()
	}
	klog.FromContext(ctx).Error(nil, "Recovered from a panic", "panic", text, "stack", string(debug.Stack()))
	*err = New(BadReply, "the reply made the client panic").WithFix("Report this as a bug, with the stack from the adapter's log.")
}

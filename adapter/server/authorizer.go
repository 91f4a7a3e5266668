package server

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/plugin/pkg/authorizer/webhook"
	webhookmetrics "k8s.io/apiserver/plugin/pkg/authorizer/webhook/metrics"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
)

const (
	// allowFor can be long, since the API server checks each request itself before passing it on.
	allowFor = 2 * time.Minute
	denyFor  = 10 * time.Second
	// reviewTimeout is short, since a slow answer holds one of the HPA controller's few workers.
	reviewTimeout = 3 * time.Second
)

func reviewRetries() wait.Backoff {
	return wait.Backoff{Duration: 100 * time.Millisecond, Steps: 2}
}

// newAuthorizer asks the cluster who may do what, and remembers the answers.
func newAuthorizer(client authorizationclient.AuthorizationV1Interface) (authorizer.AuthorizerFunc, error) {
	// With no match conditions, it needs no CEL compiler.
	cluster, err := webhook.NewFromInterface(client, allowFor, denyFor, reviewRetries(), authorizer.DecisionNoOpinion, webhookmetrics.NoopAuthorizerMetrics{}, nil)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, asked authorizer.Attributes) (authorizer.Decision, string, error) {
		caller := asked.GetUser()
		switch {
		case !asked.IsResourceRequest() && isHealthCheck(asked.GetPath()):
			return authorizer.DecisionAllow, "", nil
		case caller == nil || caller.GetName() == user.Anonymous:
			return authorizer.DecisionDeny, "an anonymous caller gets only the health checks", nil
		case slices.Contains(caller.GetGroups(), user.SystemPrivilegedGroup):
			return authorizer.DecisionAllow, "", nil
		}

		ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
		defer cancel()
		// The HPA controller may read every metric, so one answer serves all its reads.
		if asked.IsResourceRequest() {
			decision, reason, err := cluster.Authorize(ctx, authorizer.AttributesRecord{
				User: caller, Verb: asked.GetVerb(), ResourceRequest: true,
				APIGroup: asked.GetAPIGroup(), APIVersion: asked.GetAPIVersion(), Resource: "*",
			})
			if decision == authorizer.DecisionAllow || err != nil {
				return decision, reason, err
			}
		}
		return cluster.Authorize(ctx, asked)
	}, nil
}

func isHealthCheck(path string) bool {
	return path == "/healthz" || path == "/livez" || path == "/readyz"
}

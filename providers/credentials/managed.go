package credentials

import (
	"context"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"example.com/queue-metrics-adapter/providers/fault"
	"example.com/queue-metrics-adapter/providers/web"
)

const (
	nodeEndpoint  = "the managed identity endpoint"
	nodeAssignFix = "Assign the identity to the node's scale set (az vmss identity assign), or use workloadIdentity. " +
		"With AAD Pod Identity, check the binding and the Managed Identity Operator role."
	nodeSilentFix = "Check that the node is in Azure and that no network policy blocks its metadata address. " + nodeAssignFix
)

func (s *Store) managedToken(ctx context.Context, ref IdentityRef, scope string) (azcore.AccessToken, error) {
	x := &exchange{client: s.node}
	options := &azidentity.ManagedIdentityCredentialOptions{ClientOptions: x.options()}
	if client := trim(ref.Bound.ManagedIdentity.ClientID); client != "" {
		options.ID = azidentity.ClientID(client)
	}
	credential, err := azidentity.NewManagedIdentityCredential(options)
	if err != nil {
		return azcore.AccessToken{}, fault.New(fault.InvalidConfig, "%s can't be used on this host (%s)", ref, web.Excerpt(err.Error())).
			WithFix("Remove clientId, or use another kind of identity.")
	}
	// The SDK's cache of these tokens is global to the process, so a new credential isn't enough.
	// Any claims make it ask the endpoint; they are not sent.
	token, err := credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{scope}, Claims: "{}"})
	if err == nil {
		return token, nil
	}
	if !x.refused() {
		failure := x.breakdown(nodeEndpoint + ", asked for a token of " + ref.String() + ",")
		if x.err != nil {
			failure = failure.WithFix(nodeSilentFix)
		}
		return azcore.AccessToken{}, failure
	}
	detail := web.Excerpt(refusalText(x.body))
	fix := nodeAssignFix
	if options.ID == nil && x.status == http.StatusBadRequest && strings.Contains(detail, "Multiple user assigned identities") {
		fix = "The node has several identities: name one with clientId."
	}
	return azcore.AccessToken{}, fault.New(fault.IdentityRejected, "%s refused %s with %s", nodeEndpoint, ref, answer(x.status, detail)).WithFix("%s", fix)
}

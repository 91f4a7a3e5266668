package credentials

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"

	"example.com/queue-metrics-adapter/providers/fault"
)

// The variables that the chart, or Azure's webhook, sets for workload identity.
const (
	tenantVariable    = "AZURE_TENANT_ID"
	clientVariable    = "AZURE_CLIENT_ID"
	tokenFileVariable = "AZURE_FEDERATED_TOKEN_FILE"
	authorityVariable = "AZURE_AUTHORITY_HOST"
)

// String names the identity, its kind and its client ID in a message.
func (r IdentityRef) String() string {
	name := "the pod's identity"
	if r.Name != "" {
		name = fmt.Sprintf("identity %q", r.Name)
	}
	var kind, client string
	switch identity := r.identity(); {
	case identity.ManagedIdentity != nil && identity.ManagedIdentity.ClientID == "":
		return name + " (managed identity, system-assigned)"
	case identity.ManagedIdentity != nil:
		kind, client = "managed identity", identity.ManagedIdentity.ClientID
	case identity.ClientSecret != nil:
		kind, client = "client secret", identity.ClientSecret.ClientID
	case identity.WorkloadIdentity != nil:
		kind, client = "workload identity", cmp.Or(identity.WorkloadIdentity.ClientID, os.Getenv(clientVariable))
	default:
		return name
	}
	if client == "" {
		return fmt.Sprintf("%s (%s, no client ID)", name, kind)
	}
	return fmt.Sprintf("%s (%s, client %s)", name, kind, trim(client))
}

func (r IdentityRef) identity() Identity {
	if r.Bound == nil {
		return Identity{WorkloadIdentity: &WorkloadIdentity{}}
	}
	return *r.Bound
}

// key is the same for references to equal identities of the same name.
func (r IdentityRef) key() string {
	identity := r.identity()
	key := fmt.Sprintf("%q %#v %#v", r.Name, identity.WorkloadIdentity, identity.ManagedIdentity)
	if c := identity.ClientSecret; c != nil {
		key += fmt.Sprintf(" %q %#v", []string{c.TenantID, c.ClientID, c.AuthorityHost, c.Secret.Plain, c.Secret.Env, c.Secret.File}, c.Secret.SecretKeyRef)
		if vault := c.Secret.KeyVault; vault != nil {
			key += fmt.Sprintf(" %q %q %s", vault.Vault, vault.Secret, vault.Identity.key())
		}
	}
	return key
}

func (s *Store) tokenOrigin(ref IdentityRef, scope string) origin {
	name := ref.String()
	late := fault.New(fault.Unreachable, "Entra ID gave %s no token in time", name).
		WithFix("Check DNS, and any firewall, network policy or proxy between the adapter and Entra ID.")
	if ref.identity().ManagedIdentity != nil {
		late = fault.New(fault.Unreachable, "%s gave %s no token in time", nodeEndpoint, name).WithFix(nodeSilentFix)
	}
	return origin{
		key:      "token " + scope + " " + ref.key(),
		title:    "token of " + name + " for " + scope,
		identity: ref.Name,
		scope:    scope,
		late:     late,
		fetch: func(ctx context.Context, needs *Lease) (item, error) {
			token, err := s.fetchToken(ctx, needs, ref, scope)
			if err != nil {
				return item{}, err
			}
			life := time.Until(token.ExpiresOn)
			if token.Token == "" || life <= 0 {
				return item{}, fault.New(fault.BadReply, "%s was given a token that is empty or has expired", name).WithFix("Check the node's clock.")
			}
			return item{text: token.Token, expiry: token.ExpiresOn, renewal: time.Now().Add(life / 2)}, nil
		},
	}
}

// fetchToken makes a new SDK credential each time. An old one would repeat its token until five
// minutes before the end, which leaves no room for an outage.
func (s *Store) fetchToken(ctx context.Context, needs *Lease, ref IdentityRef, scope string) (azcore.AccessToken, error) {
	identity := ref.identity()
	if mistakes := identity.Check(); len(mistakes) > 0 {
		return azcore.AccessToken{}, invalid(mistakes[0])
	}
	switch {
	case identity.ManagedIdentity != nil:
		return s.managedToken(ctx, ref, scope)
	case identity.ClientSecret != nil:
		return s.clientSecretToken(ctx, needs, ref, scope)
	default:
		return s.workloadToken(ctx, ref, scope)
	}
}

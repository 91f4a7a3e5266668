package credentials

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"example.com/queue-metrics-adapter/providers/fault"
)

// login is one application's request to Entra ID.
type login struct {
	ref                       IdentityRef
	tenant, client, authority string
	// proof is a service account token if federated is set, and else a client secret.
	proof     string
	federated bool
}

func (s *Store) workloadToken(ctx context.Context, ref IdentityRef, scope string) (azcore.AccessToken, error) {
	settings := ref.identity().WorkloadIdentity
	assertion, err := readTokenFile(ref, settings.TokenFile)
	if err != nil {
		return azcore.AccessToken{}, err
	}
	l := login{
		ref:       ref,
		tenant:    trim(cmp.Or(settings.TenantID, os.Getenv(tenantVariable))),
		client:    trim(cmp.Or(settings.ClientID, os.Getenv(clientVariable))),
		authority: settings.AuthorityHost,
		proof:     assertion,
		federated: true,
	}
	const fix = "Set the chart's azure.%[1]s, or %[1]s in a workloadIdentity entry."
	if !entraID.MatchString(l.tenant) {
		return azcore.AccessToken{}, fault.New(fault.InvalidConfig, "%s has no tenant: %s is not set to an ID", ref, tenantVariable).WithFix(fix, "tenantId")
	}
	if !entraID.MatchString(l.client) {
		return azcore.AccessToken{}, fault.New(fault.InvalidConfig, "%s has no client: %s is not set to an ID", ref, clientVariable).WithFix(fix, "clientId")
	}
	return s.entraToken(ctx, l, scope)
}

// readTokenFile runs at each fetch, because the kubelet replaces the file.
func readTokenFile(ref IdentityRef, path string) (string, error) {
	const fix = "Project a service account token with audience api://AzureADTokenExchange and name its path in " + tokenFileVariable +
		", as the chart does, or use another credential."
	setting := "tokenFile"
	if path == "" {
		setting, path = tokenFileVariable, os.Getenv(tokenFileVariable)
	}
	if path == "" {
		return "", fault.New(fault.TokenFileMissing, "%s has no token file: %s is not set", ref, setting).WithFix(fix)
	}
	text, err := readFile(path)
	if err != nil {
		return "", fault.New(fault.TokenFileMissing, "%s can't read its token file %q, named by %s (%v)", ref, path, setting, err).WithFix(fix)
	}
	if text = trim(text); text == "" {
		return "", fault.New(fault.TokenFileMissing, "%s has an empty token file %q, named by %s", ref, path, setting).WithFix(fix)
	}
	return text, nil
}

func (s *Store) clientSecretToken(ctx context.Context, needs *Lease, ref IdentityRef, scope string) (azcore.AccessToken, error) {
	settings := ref.Bound.ClientSecret
	secret, err := needs.Value(ctx, settings.Secret)
	if err != nil {
		return azcore.AccessToken{}, err
	}
	l := login{ref: ref, tenant: trim(settings.TenantID), client: trim(settings.ClientID), authority: settings.AuthorityHost, proof: secret}
	token, err := s.entraToken(ctx, l, scope)
	if fault.Is(err, fault.IdentityRejected) {
		// The secret may have been rotated since it was read.
		needs.Refused(ctx)
		if l.proof, _ = needs.Value(ctx, settings.Secret); l.proof != "" && l.proof != secret {
			return s.entraToken(ctx, l, scope)
		}
	}
	return token, err
}

func (s *Store) entraToken(ctx context.Context, l login, scope string) (azcore.AccessToken, error) {
	authority, ok := parseEndpoint(cmp.Or(l.authority, os.Getenv(authorityVariable), cloud.AzurePublic.ActiveDirectoryAuthorityHost))
	if !ok {
		return azcore.AccessToken{}, fault.New(fault.InvalidConfig, "%s is not the https URL of an authority", authorityVariable).
			WithFix("Write it with no path, as in https://login.microsoftonline.us.")
	}
	// Each request is checked, since the authority's first reply says where the proof is to go.
	x := &exchange{client: s.remote, admit: func(endpoint string) error {
		u, ok := parseEndpoint(endpoint)
		if !ok {
			return untrusted(l.ref, endpoint)
		}
		if !s.trusts(u.Hostname(), authorityDomains()) {
			return untrusted(l.ref, u.Hostname())
		}
		return nil
	}}
	options := x.options()
	options.Cloud.ActiveDirectoryAuthorityHost = authority.String()
	credential, err := l.credential(options)
	if err != nil {
		return azcore.AccessToken{}, fault.New(fault.InvalidConfig, "the Azure SDK rejects the settings of %s", l.ref).WithFix("Check its tenantId and authorityHost.")
	}
	token, err := credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{scope}})
	switch {
	case err == nil:
		return token, nil
	case x.refused():
		var hidden secrets
		hidden.add(l.proof, time.Time{})
		return azcore.AccessToken{}, l.rejection(x.status, hidden.scrub(refusalText(x.body)))
	default:
		return azcore.AccessToken{}, x.breakdown("Entra ID " + authority.Host + ", asked for a token of " + l.ref.String() + ",")
	}
}

// credential turns instance discovery off. It would ask the public cloud to vouch for the
// authority, which the trusted hosts already do, and fail for a private one.
func (l login) credential(options azcore.ClientOptions) (azcore.TokenCredential, error) {
	if l.federated {
		return azidentity.NewClientAssertionCredential(l.tenant, l.client, func(context.Context) (string, error) { return l.proof, nil },
			&azidentity.ClientAssertionCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: true})
	}
	return azidentity.NewClientSecretCredential(l.tenant, l.client, l.proof,
		&azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: true})
}

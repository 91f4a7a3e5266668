package credentials

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"

	"example.com/queue-metrics-adapter/providers/fault"
	"example.com/queue-metrics-adapter/providers/web"
)

// vaultSecret is a checked KeyVaultRef.
type vaultSecret struct {
	vault    *url.URL
	name     string
	identity IdentityRef
}

func (s *Store) vaultOrigin(ref KeyVaultRef) (origin, error) {
	vault, _ := parseEndpoint(ref.Vault)
	if !s.trusts(vault.Hostname(), vaultDomains()) {
		return origin{}, untrusted(ref.Identity, vault.Hostname())
	}
	secret := vaultSecret{vault: vault, name: trim(ref.Secret), identity: ref.Identity}
	from := newValueOrigin(fmt.Sprintf("secret %q of Key Vault %s", secret.name, vault.Host), func(ctx context.Context, needs *Lease) (string, error) {
		return secret.read(ctx, needs, &exchange{client: s.remote})
	})
	// What one identity has read must not answer for another, which the vault might refuse.
	from.key += " " + ref.Identity.key()
	return from, nil
}

func (v vaultSecret) read(ctx context.Context, needs *Lease, x *exchange) (string, error) {
	// The SDK drops the credential's error when the deadline has passed.
	var tokenErr error
	var authorized bool
	credential := credentialFunc(func(ctx context.Context, scope string) (token azcore.AccessToken, _ error) {
		token, tokenErr = needs.Token(ctx, v.identity, v.vault.Hostname(), scope)
		if authorized = tokenErr == nil; !authorized {
			return token, errors.New("no token")
		}
		return token, nil
	})
	client, err := azsecrets.NewClient(v.vault.String(), credential, &azsecrets.ClientOptions{ClientOptions: x.options()})
	if err != nil {
		return "", err
	}
	reply, err := client.GetSecret(ctx, v.name, "", nil)
	switch {
	case err == nil && reply.Value != nil:
		return *reply.Value, nil
	case tokenErr != nil:
		return "", tokenErr
	case x.status == http.StatusUnauthorized && !authorized:
		return "", fault.New(fault.SecretUnavailable, "Key Vault %s sent a challenge that isn't for its own domain", v.vault.Host).
			WithFix("Check the vault's URL, and that no proxy answers in its place.")
	case x.refused():
		if x.status == http.StatusUnauthorized {
			needs.Refused(ctx)
		}
		return "", v.rejection(x.status, x.body, needs)
	default:
		failure := *x.breakdown(fmt.Sprintf("Key Vault %s, asked for secret %q,", v.vault.Host, v.name))
		failure.Reason = fault.SecretUnavailable
		return "", &failure
	}
}

func (v vaultSecret) rejection(status int, body []byte, needs *Lease) *fault.Error {
	var reply struct {
		Error struct {
			Message string `json:"message"`
			Inner   struct {
				Code string `json:"code"`
			} `json:"innererror"`
		} `json:"error"`
	}
	_ = json.Unmarshal(body, &reply) // the status alone will do
	if status == http.StatusNotFound {
		return fault.New(fault.SecretUnavailable, "Key Vault %s has no secret %q", v.vault.Host, v.name).WithFix("Create it, or correct the name.")
	}
	fix := "Give the identity the role Key Vault Secrets User, or an access policy with get on secrets."
	switch code := reply.Error.Inner.Code; {
	case status == http.StatusUnauthorized:
		fix = "Check that the identity is in the vault's tenant."
	case code == "SecretDisabled":
		fix = "Enable the secret's newest version."
	case code == "ForbiddenByFirewall" || code == "ForbiddenByConnection":
		fix = "Let the cluster through the vault's firewall, or use its private endpoint."
	}
	return fault.New(fault.SecretUnavailable, "Key Vault %s refused secret %q to %s with %s",
		v.vault.Host, v.name, v.identity, answer(status, web.Excerpt(needs.Scrub(reply.Error.Message)))).WithFix("%s", fix)
}

package azuresim

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
)

// Vault is a Key Vault.
type Vault struct {
	endpoint
	host, tenantID string
	issuer         *issuer
	secrets        map[string]string
	granted        map[string]bool
	challenge      string
}

// Vault returns the vault at a host, such as contoso.vault.azure.net, and makes it in the given
// tenant if there is none.
func (s *Sim) Vault(host, tenantID string) *Vault {
	return at(s, host, func(host string) *Vault {
		return &Vault{host: host, tenantID: tenantID, issuer: s.issuer, secrets: map[string]string{}, granted: map[string]bool{}}
	})
}

// URL is the vault's address in a configuration.
func (v *Vault) URL() string {
	return "https://" + v.host
}

// SetSecret stores the newest version of a secret.
func (v *Vault) SetSecret(name, value string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.secrets[strings.ToLower(name)] = value
}

// Grant lets an identity read secrets.
func (v *Vault) Grant(clientID string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.granted[clientID] = true
}

// SetChallenge replaces the WWW-Authenticate header of a 401. "" restores the right one.
func (v *Vault) SetChallenge(challenge string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.challenge = challenge
}

func (v *Vault) answer(r *http.Request) (reply, error) {
	request := Request{Kind: Get, Path: strings.Trim(r.URL.Path, "/")}
	refuse := func(status int) reply {
		return vaultError(status, strings.ReplaceAll(http.StatusText(status), " ", ""), "", "The request was not processed.")
	}
	return v.handle(r, request, refuse, func() reply {
		name := strings.TrimPrefix(request.Path, "secrets/")
		value, exists := v.secrets[strings.ToLower(name)]
		token, hasToken := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		claims, err := v.issuer.verify(token, v.audience())
		switch {
		case !hasToken:
			return v.unauthorized("AKV10000: Request is missing a Bearer or PoP token.")
		case err != nil:
			return v.unauthorized("The token is refused: " + err.Error() + ".")
		case claims.TenantID != v.tenantID:
			return v.unauthorized("AKV10032: Invalid issuer.")
		case !v.granted[claims.ClientID]:
			return vaultError(http.StatusForbidden, "Forbidden", "ForbiddenByRbac", "Caller is not authorized to perform action on resource.")
		case !exists:
			return vaultError(http.StatusNotFound, "SecretNotFound", "", "A secret with (name/id) "+name+" was not found in this key vault.")
		}
		return jsonReply(http.StatusOK, struct {
			Value string `json:"value"`
			ID    string `json:"id"`
		}{value, v.URL() + "/secrets/" + name + "/" + strings.Repeat("0", 32)})
	})
}

// audience is the vault's domain, which differs from cloud to cloud.
func (v *Vault) audience() string {
	_, domain, _ := strings.Cut(v.host, ".")
	return "https://" + domain
}

func (v *Vault) unauthorized(message string) reply {
	answer := vaultError(http.StatusUnauthorized, "Unauthorized", "", message)
	answer.header.Set("WWW-Authenticate",
		cmp.Or(v.challenge, fmt.Sprintf(`Bearer authorization="https://%s/%s", resource=%q`, PublicAuthority, v.tenantID, v.audience())))
	return answer
}

type vaultFailure struct {
	Code    string        `json:"code"`
	Message string        `json:"message,omitempty"`
	Inner   *vaultFailure `json:"innererror,omitempty"`
}

func vaultError(status int, code, innerCode, message string) reply {
	failure := vaultFailure{Code: code, Message: message}
	if innerCode != "" {
		failure.Inner = &vaultFailure{Code: innerCode}
	}
	return jsonReply(status, struct {
		Error vaultFailure `json:"error"`
	}{failure})
}

package azuresim

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// PublicAuthority is the host of Entra ID in the public cloud.
const PublicAuthority = "login.microsoftonline.com"

// App is an application, or a user-assigned identity, in a tenant.
type App struct {
	TenantID, ClientID string
	// Federations are checked against a token's claims. Its signature isn't checked, so the tokens
	// of any cluster serve.
	Federations []Federation
	// Secret is accepted, and ExpiredSecret is refused as expired.
	Secret, ExpiredSecret string
}

// Entra is Entra ID in one cloud.
type Entra struct {
	endpoint
	host     string
	issuer   *issuer
	lifetime time.Duration
	// tenants holds applications by tenant ID and client ID.
	tenants map[string]map[string]App
}

// Entra returns the authority at a host, and makes it if there is none.
func (s *Sim) Entra(host string) *Entra {
	return at(s, host, func(host string) *Entra {
		return &Entra{host: host, issuer: s.issuer, lifetime: time.Hour, tenants: map[string]map[string]App{}}
	})
}

// SetApp adds or replaces an application, and makes its tenant if there is none.
func (e *Entra) SetApp(app App) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.tenants[app.TenantID] == nil {
		e.tenants[app.TenantID] = map[string]App{}
	}
	e.tenants[app.TenantID][app.ClientID] = app
}

// SetTokenLifetime sets that of new tokens. It starts as an hour.
func (e *Entra) SetTokenLifetime(lifetime time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lifetime = lifetime
}

func (e *Entra) answer(r *http.Request) (reply, error) {
	request := Request{Kind: Discovery, Path: strings.Trim(r.URL.Path, "/")}
	if r.Method == http.MethodPost {
		request.Kind = Token
	}
	refuse := func(status int) reply {
		if status >= http.StatusInternalServerError {
			return aadsts(status, 90033, "A transient error has occurred. Please try again.")
		}
		return newReply(status, "text/html", []byte("<html><body>"+http.StatusText(status)+"</body></html>"))
	}
	return e.handle(r, request, refuse, func() reply {
		tenant, rest, _ := strings.Cut(request.Path, "/")
		switch {
		case e.tenants[tenant] == nil:
			return aadsts(http.StatusBadRequest, 90002, "Tenant '"+tenant+"' not found.")
		case request.Kind == Discovery && rest == "v2.0/.well-known/openid-configuration":
			return e.discovery(tenant)
		case request.Kind == Token && rest == "oauth2/v2.0/token":
			return e.token(r, tenant)
		default:
			return refuse(http.StatusNotFound)
		}
	})
}

func (e *Entra) discovery(tenant string) reply {
	base := "https://" + e.host + "/" + tenant
	return jsonReply(http.StatusOK, struct {
		Token         string `json:"token_endpoint"`
		Authorization string `json:"authorization_endpoint"`
		Issuer        string `json:"issuer"`
	}{base + "/oauth2/v2.0/token", base + "/oauth2/v2.0/authorize", base + "/v2.0"})
}

func (e *Entra) token(r *http.Request, tenant string) reply {
	app, known := e.tenants[tenant][r.PostFormValue("client_id")]
	scope, _, _ := strings.Cut(r.PostFormValue("scope"), " ")
	resource, isDefault := strings.CutSuffix(scope, "/.default")
	switch secret, assertion := r.PostFormValue("client_secret"), r.PostFormValue("client_assertion"); {
	case r.PostFormValue("grant_type") != "client_credentials":
		return aadsts(http.StatusBadRequest, 70003, "The app requested an unsupported grant type.")
	case !known:
		return aadsts(http.StatusBadRequest, 700016, "Application with identifier '"+r.PostFormValue("client_id")+"' was not found in the directory.")
	case !isDefault:
		return aadsts(http.StatusBadRequest, 1002012, "The provided value for scope is not valid. It must end in /.default.")
	case assertion != "":
		if code, text := app.checkAssertion(assertion); code != 0 {
			return aadsts(http.StatusUnauthorized, code, text)
		}
	case secret != "" && secret == app.ExpiredSecret:
		return aadsts(http.StatusUnauthorized, 7000222, "The provided client secret keys are expired.")
	case secret == "" || secret != app.Secret:
		return aadsts(http.StatusUnauthorized, 7000215, "Invalid client secret provided.")
	}
	return jsonReply(http.StatusOK, struct {
		Type      string `json:"token_type"`
		ExpiresIn int    `json:"expires_in"`
		Token     string `json:"access_token"`
	}{"Bearer", int(e.lifetime.Seconds()), e.issuer.issue(tenant, app.ClientID, resource, time.Now().Add(e.lifetime))})
}

// checkAssertion returns an AADSTS code and its text, or 0.
func (a App) checkAssertion(assertion string) (int, string) {
	var claims jwt.RegisteredClaims
	if _, _, err := jwt.NewParser().ParseUnverified(assertion, &claims); err != nil {
		return 50027, "JWT token is invalid or malformed."
	}
	if claims.ExpiresAt == nil || claims.ExpiresAt.Before(time.Now()) {
		return 700024, "Client assertion is not within its valid time range."
	}
	const noMatch = "No matching federated identity record found for presented assertion"
	candidates := slices.Clone(a.Federations)
	remain := func(differs func(Federation) bool) bool {
		candidates = slices.DeleteFunc(candidates, differs)
		return len(candidates) > 0
	}
	switch {
	case len(candidates) == 0:
		return 70021, noMatch + "."
	case !remain(func(f Federation) bool { return f.Issuer != claims.Issuer }):
		return 700211, noMatch + " issuer '" + claims.Issuer + "'."
	case !remain(func(f Federation) bool { return f.Subject != claims.Subject }):
		return 700213, noMatch + " subject '" + claims.Subject + "'."
	case !remain(func(f Federation) bool { return !slices.Contains(claims.Audience, f.audience()) }):
		return 700212, noMatch + " audience '" + strings.Join(claims.Audience, ",") + "'."
	default:
		return 0, ""
	}
}

func aadsts(status, code int, text string) reply {
	kind := "invalid_request"
	if status == http.StatusUnauthorized {
		kind = "invalid_client"
	}
	description := fmt.Sprintf("AADSTS%d: %s Trace ID: %s Correlation ID: %s Timestamp: %s",
		code, text, newGUID(), newGUID(), time.Now().UTC().Format("2006-01-02 15:04:05Z"))
	return jsonReply(status, oauthError{Error: kind, Description: description, Codes: []int{code}})
}

type oauthError struct {
	Error       string `json:"error"`
	Description string `json:"error_description"`
	Codes       []int  `json:"error_codes,omitempty"`
}

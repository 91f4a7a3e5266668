package azuresim

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// nodePath is the node's own protocol, which only RoundTrip can be asked in: an SDK sends it to
	// the metadata address. appServicePath is the one that IDENTITY_ENDPOINT selects.
	nodePath       = "/metadata/identity/oauth2/token"
	appServicePath = "/msi/token"
)

// ManagedIdentity is an identity assigned to the node.
type ManagedIdentity struct {
	TenantID, ClientID string
	// System marks the system-assigned one.
	System bool
}

// Node is the managed identity endpoint.
type Node struct {
	endpoint
	issuer     *issuer
	header     string
	identities []ManagedIdentity
}

// Node returns the managed identity endpoint, which starts with no identity.
func (s *Sim) Node() *Node {
	return s.node
}

// Assign replaces the node's identities. Their tokens last a day.
func (n *Node) Assign(identities ...ManagedIdentity) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.identities = identities
}

func (n *Node) answer(r *http.Request) (reply, error) {
	refuse := func(status int) reply {
		if status == http.StatusBadRequest {
			return badIdentityRequest("Identity not found")
		}
		// This is the manner of AAD Pod Identity.
		return newReply(status, "text/plain; charset=utf-8", []byte("no AzureAssignedIdentity found for the pod\n"))
	}
	return n.handle(r, Request{Kind: Token, Path: strings.Trim(r.URL.Path, "/")}, refuse, func() reply {
		query := r.URL.Query()
		matches := n.matching(query.Get("client_id"))
		switch {
		case r.URL.Path == nodePath && r.Header.Get("Metadata") != "true":
			return badIdentityRequest("Required metadata header not specified")
		case r.URL.Path == appServicePath && r.Header.Get("X-Identity-Header") != n.header:
			return newReply(http.StatusUnauthorized, "text/plain", nil)
		case query.Get("api-version") == "" || query.Get("resource") == "":
			return badIdentityRequest("Required query variable is missing")
		case len(matches) == 0:
			return refuse(http.StatusBadRequest)
		case len(matches) > 1:
			return badIdentityRequest("Multiple user assigned identities exist, please specify the clientId / resourceId of the identity in the token request")
		default:
			return n.token(matches[0], query.Get("resource"))
		}
	})
}

// matching finds the identities that a request can mean. With no client ID that is the
// system-assigned one or, failing that, all of them.
func (n *Node) matching(clientID string) []ManagedIdentity {
	i := slices.IndexFunc(n.identities, func(m ManagedIdentity) bool { return m.ClientID == clientID || clientID == "" && m.System })
	switch {
	case i >= 0:
		return n.identities[i : i+1]
	case clientID == "":
		return n.identities
	default:
		return nil
	}
}

func (n *Node) token(identity ManagedIdentity, resource string) reply {
	expiry := time.Now().Add(24 * time.Hour)
	return jsonReply(http.StatusOK, struct {
		Token     string `json:"access_token"`
		ClientID  string `json:"client_id"`
		ExpiresOn string `json:"expires_on"`
		Resource  string `json:"resource"`
		Type      string `json:"token_type"`
	}{n.issuer.issue(identity.TenantID, identity.ClientID, resource, expiry), identity.ClientID, strconv.FormatInt(expiry.Unix(), 10), resource, "Bearer"})
}

func badIdentityRequest(description string) reply {
	return jsonReply(http.StatusBadRequest, oauthError{Error: "invalid_request", Description: description})
}

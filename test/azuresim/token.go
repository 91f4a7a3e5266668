package azuresim

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// FederationAudience is the audience that Entra ID expects of a service account token.
const FederationAudience = "api://AzureADTokenExchange"

// issuer makes and checks access tokens. It keeps no record of them.
type issuer struct {
	key []byte
	// Tokens are numbered, and those up to revoked are refused.
	issued, revoked atomic.Int64
}

type accessClaims struct {
	jwt.RegisteredClaims
	ClientID string `json:"appid"`
	ObjectID string `json:"oid"`
	TenantID string `json:"tid"`
	Serial   int64  `json:"serial"`
}

func newIssuer() *issuer {
	return &issuer{key: []byte(rand.Text())}
}

func (i *issuer) issue(tenantID, clientID, resource string, expiry time.Time) string {
	return i.sign(accessClaims{
		RegisteredClaims: jwt.RegisteredClaims{Audience: []string{strings.TrimRight(resource, "/")}, ExpiresAt: jwt.NewNumericDate(expiry)},
		ClientID:         clientID, ObjectID: ObjectID(clientID), TenantID: tenantID, Serial: i.issued.Add(1),
	})
}

// sign puts Marker at the start of the signature, where it leaves the token well-formed.
func (i *issuer) sign(claims jwt.Claims) string {
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(i.key)
	if err != nil {
		panic(err)
	}
	signature := strings.LastIndex(token, ".") + 1
	return token[:signature] + Marker + token[signature:]
}

func (i *issuer) verify(token, audience string) (accessClaims, error) {
	var claims accessClaims
	_, err := jwt.ParseWithClaims(strings.Replace(token, Marker, "", 1), &claims,
		func(*jwt.Token) (any, error) { return i.key, nil }, jwt.WithAudience(audience), jwt.WithExpirationRequired())
	if err == nil && claims.Serial <= i.revoked.Load() {
		err = errors.New("token is revoked")
	}
	return claims, err
}

// Verify checks an access token as a service would, and returns the client that it was issued to.
func (s *Sim) Verify(token, audience string) (clientID string, err error) {
	claims, err := s.issuer.verify(token, audience)
	return claims.ClientID, err
}

// RevokeTokens makes every service refuse the access tokens issued so far.
func (s *Sim) RevokeTokens() {
	s.issuer.revoked.Store(s.issuer.issued.Load())
}

// ObjectID is the oid claim in the tokens of a client.
func ObjectID(clientID string) string {
	return "object-of-" + clientID
}

// Federation is what a federated credential asks of a service account token.
type Federation struct {
	Issuer, Subject string
	// Audience is FederationAudience if it is empty.
	Audience string
}

func (f Federation) audience() string {
	if f.Audience == "" {
		return FederationAudience
	}
	return f.Audience
}

// Token returns a service account token that matches, as a kubelet would project it.
func (f Federation) Token(lifetime time.Duration) string {
	return newIssuer().sign(jwt.RegisteredClaims{
		Issuer: f.Issuer, Subject: f.Subject, Audience: []string{f.audience()}, ExpiresAt: jwt.NewNumericDate(time.Now().Add(lifetime)),
	})
}

func newGUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:])
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

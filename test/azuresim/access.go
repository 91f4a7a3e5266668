package azuresim

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// RootKey names the key that every namespace starts with.
const RootKey = "RootManageSharedAccessKey"

const (
	serviceBusAudience = "https://servicebus.azure.net"
	sasPrefix          = "SharedAccessSignature "
)

// Key is a shared access key.
type Key struct {
	Name string
	// Value is made up if it is empty.
	Value string
	// EntityPath limits the key to one queue or topic, so that it can't list the namespace.
	EntityPath string
	// NoManage leaves the key only Send and Listen, which can't read counts.
	NoManage bool
}

// AddKey adds or replaces a key, and returns its connection string.
func (n *Namespace) AddKey(key Key) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	if key.Value == "" {
		key.Value = NewSecret()
	}
	connection := n.connectionString(key)
	key.EntityPath = strings.ToLower(key.EntityPath)
	n.keys[key.Name] = &key
	return connection
}

// ConnectionString returns the root key's, as the portal shows it.
func (n *Namespace) ConnectionString() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.connectionString(*n.keys[RootKey])
}

// RotateKey gives a key a new value, and returns its connection string. The old value stops
// working at once, and so do the signatures made with it.
func (n *Namespace) RotateKey(name string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.keys[name].Value = NewSecret()
	return n.connectionString(*n.keys[name])
}

// SignedConnectionString returns one that holds a signature made with a key, and not the key.
func (n *Namespace) SignedConnectionString(keyName string, expiry time.Time) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	key := n.keys[keyName]
	resource, seconds := url.QueryEscape("https://"+n.host+"/"+key.EntityPath), strconv.FormatInt(expiry.Unix(), 10)
	return fmt.Sprintf("Endpoint=sb://%s/;SharedAccessSignature=%ssr=%s&sig=%s&se=%s&skn=%s",
		n.host, sasPrefix, resource, url.QueryEscape(sign(key.Value, resource, seconds)), seconds, key.Name)
}

func (n *Namespace) connectionString(key Key) string {
	connection := fmt.Sprintf("Endpoint=sb://%s/;SharedAccessKeyName=%s;SharedAccessKey=%s", n.host, key.Name, key.Value)
	if key.EntityPath != "" {
		connection += ";EntityPath=" + key.EntityPath
	}
	return connection
}

// Grant gives an identity a role on the namespace.
func (n *Namespace) Grant(clientID string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.granted[clientID] = true
}

// Revoke takes an identity's role away.
func (n *Namespace) Revoke(clientID string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.granted, clientID)
}

// authorize returns the detail of a 401, or "" to let the request pass. An Entra token comes with
// no "Bearer" before it.
func (n *Namespace) authorize(authorization, path string) string {
	if signature, ok := strings.CutPrefix(authorization, sasPrefix); ok {
		return n.checkSignature(signature, path)
	}
	claims, err := n.issuer.verify(authorization, serviceBusAudience)
	switch {
	case err != nil:
		return "claim is empty or token is invalid: " + err.Error() + "."
	case !n.granted[claims.ClientID]:
		return "Authorization failed for specified action: Manage,EntityRead."
	default:
		return ""
	}
}

func (n *Namespace) checkSignature(signature, path string) string {
	// The signature covers the resource just as the client escaped it.
	fields := map[string]string{}
	for field := range strings.SplitSeq(signature, "&") {
		name, value, _ := strings.Cut(field, "=")
		fields[name] = value
	}
	resource, _ := url.QueryUnescape(fields["sr"])
	given, _ := url.QueryUnescape(fields["sig"])
	expiry, err := strconv.ParseInt(fields["se"], 10, 64)
	key := n.keys[fields["skn"]]
	switch {
	case err != nil:
		return "MalformedToken: The credentials contained in the authorization header are not in the expected format."
	case key == nil || !hmac.Equal([]byte(given), []byte(sign(key.Value, fields["sr"], fields["se"]))):
		return "SubCode=40103. InvalidSignature: The token has an invalid signature."
	case time.Now().Unix() >= expiry:
		return "ExpiredToken: The token is expired."
	case !within(n.host+"/"+path, bareResource(resource)):
		return "SubCode=40104. InvalidAudience: The token is for another resource."
	case key.EntityPath != "" && !within(path, key.EntityPath):
		return "claim is empty or token is invalid."
	case key.NoManage:
		return "Manage,EntityRead claims required for this operation."
	default:
		return ""
	}
}

func sign(key, resource, expiry string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(resource + "\n" + expiry))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// bareResource reduces a signed resource to its host and path.
func bareResource(resource string) string {
	if _, rest, ok := strings.Cut(resource, "://"); ok {
		resource = rest
	}
	resource, _, _ = strings.Cut(resource, "?")
	if unescaped, err := url.PathUnescape(resource); err == nil {
		resource = unescaped
	}
	return strings.ToLower(strings.TrimRight(resource, "/"))
}

func within(path, scope string) bool {
	return path == scope || strings.HasPrefix(path, scope+"/")
}

package servicebus

import (
	"context"
	"net/http"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus/admin"

	"example.com/queue-metrics-adapter/providers"
	"example.com/queue-metrics-adapter/providers/credentials"
	"example.com/queue-metrics-adapter/providers/fault"
	"example.com/queue-metrics-adapter/providers/web"
)

// scope is the one that the SDK asks for, double slash and all.
const scope = "https://servicebus.azure.net//.default"

type client struct {
	admin *admin.Client
	http  *http.Client
	host  string
	rate  float64
	login login
	// entity is the one queue or topic that the key belongs to, if it belongs to one.
	entity string
	// haveToken fails while the identity has no token. It is nil with a connection string.
	haveToken func(context.Context) error

	mu       sync.Mutex
	memories map[string]*memory
}

// Connect implements providers.Settings.
func (s *Settings) Connect(ctx context.Context, lease *credentials.Lease) (providers.Client, error) {
	c := &client{http: web.NewClient(nil), rate: s.rate(), memories: map[string]*memory{}}
	if s.transport != nil {
		c.http.Transport = s.transport
	}
	options := &admin.ClientOptions{ClientOptions: policy.ClientOptions{
		Transport:       c.http,
		Retry:           policy.RetryOptions{MaxRetries: -1},
		PerCallPolicies: []policy.Policy{interceptor{}},
	}}
	connect := s.connectWithKey
	if s.ConnectionString.IsZero() {
		connect = s.connectWithIdentity
	}
	if err := connect(ctx, lease, c, options); err != nil {
		return nil, err
	}
	return c, nil
}

func (s *Settings) connectWithKey(ctx context.Context, lease *credentials.Lease, c *client, options *admin.ClientOptions) error {
	text, err := lease.Secret(ctx, s.ConnectionString)
	if err != nil {
		return err
	}
	parsed, invalid := parseConnectionString(text)
	if invalid != nil {
		return invalid
	}
	for _, secret := range parsed.secrets() {
		lease.Hide(secret)
	}
	c.host, c.login, c.entity = parsed.host, parsed.login(), strings.ToLower(parsed.entity)
	c.admin, err = admin.NewClientFromConnectionString(parsed.canonical(), options)
	return err
}

func (s *Settings) connectWithIdentity(ctx context.Context, lease *credentials.Lease, c *client, options *admin.ClientOptions) error {
	text, err := lease.Value(ctx, s.Host)
	if err != nil {
		return err
	}
	var invalid *fault.Error
	if c.host, invalid = parseHost(text); invalid != nil {
		return invalid
	}
	name, _, _ := strings.Cut(c.host, ":")
	c.login = login{
		who: s.Identity.String(),
		fix: "Give it a role on the namespace (Azure Service Bus Data Owner is known to work), and check the namespace's IP rules.",
	}
	// The SDK asks for its token with no deadline, and after the request has used up budget.
	c.haveToken = func(ctx context.Context) error {
		_, err := lease.Token(ctx, s.Identity, name, scope)
		return err
	}
	c.admin, err = admin.NewClient(c.host, lease.Credential(s.Identity, name), options)
	return err
}

func (c *client) Budget() providers.Budget {
	return providers.Budget{Host: c.host, PerSecond: c.rate}
}

func (c *client) Close() {
	c.http.CloseIdleConnections()
}

func (c *client) peer() string {
	return "Service Bus " + c.host
}

// Package servicebus reads the message counts of Azure Service Bus queues and subscriptions, from
// the management API.
package servicebus

import (
	"cmp"
	"errors"
	"net/http"
	"strings"
	"unicode"

	"example.com/queue-metrics-adapter/providers"
	"example.com/queue-metrics-adapter/providers/credentials"
	"example.com/queue-metrics-adapter/providers/fault"
)

// Settings is a serviceBus source.
type Settings struct {
	Host                 credentials.Value       `yaml:"host,omitempty" doc:"The namespace's host, such as contoso.servicebus.windows.net, read with an identity."`
	Identity             credentials.IdentityRef `yaml:"identity,omitempty" doc:"The identity for host. The default is the one called default, else the pod's workload identity."`
	ConnectionString     credentials.Value       `yaml:"connectionString,omitempty" secret:"true" doc:"A connection string with a key or a SAS token that has the Manage right, instead of host."`
	MaxRequestsPerSecond *float64                `yaml:"maxRequestsPerSecond,omitempty" doc:"The most requests that each replica sends to the namespace. The default is 10."`

	transport http.RoundTripper
}

// defaultRate spends a tenth of the Standard tier's 1,000 credits a second, at 10 credits a read.
const defaultRate = 10.0

// Kind is the serviceBus kind of source.
func Kind() providers.Kind {
	return KindOver(nil)
}

// KindOver is Kind with a transport in place of the network, for tests on a fake clock.
func KindOver(transport http.RoundTripper) providers.Kind {
	return providers.Kind{Key: "serviceBus", New: func() providers.Settings { return &Settings{transport: transport} }}
}

// Check implements providers.Settings.
func (s *Settings) Check() fault.Mistakes {
	var mistakes fault.Mistakes
	switch {
	case s.Host.IsZero() == s.ConnectionString.IsZero():
		mistakes.Add("", "Give host to log in with an identity, or else connectionString.", "serviceBus needs exactly one of host and connectionString")
	case s.Host.Plain != "":
		if _, err := parseHost(s.Host.Plain); err != nil {
			mistakes.Add("host", err.Fix, "%s", err.What)
		}
	case s.ConnectionString.Plain != "":
		if _, err := parseConnectionString(s.ConnectionString.Plain); err != nil {
			mistakes.Add("connectionString", err.Fix, "%s", err.What)
		}
	}
	if !s.ConnectionString.IsZero() && !s.Identity.IsZero() {
		mistakes.Add("identity", "Remove identity, or use host.", "identity has no use beside a connection string")
	}
	if s.rate() <= 0 {
		mistakes.Add("maxRequestsPerSecond", "Write a number above 0.", "maxRequestsPerSecond %g allows no request", s.rate())
	}
	return mistakes
}

func (s *Settings) rate() float64 {
	return *cmp.Or(s.MaxRequestsPerSecond, new(defaultRate))
}

// UsedIdentity implements providers.Settings.
func (s *Settings) UsedIdentity() *credentials.IdentityRef {
	if !s.ConnectionString.IsZero() {
		return nil
	}
	return &s.Identity
}

const (
	slotActive providers.Slot = iota
	slotScheduled
	slotDeadLetter
	slotTransfer
	slotTransferDeadLetter
)

// Plan implements providers.Settings.
func (*Settings) Plan(selection providers.Selection) (providers.Query, fault.Mistakes) {
	counts := []providers.Count{
		{Name: "active", Slot: slotActive}, {Name: "scheduled", Slot: slotScheduled}, {Name: "deadLetter", Slot: slotDeadLetter},
		{Name: "transfer", Slot: slotTransfer}, {Name: "transferDeadLetter", Slot: slotTransferDeadLetter},
	}
	query, mistakes := providers.Dialect{
		Broker: "Service Bus", Patterns: true, Topics: true, IgnoreCase: true,
		Counts: counts, Backlog: counts[:1], CheckName: checkName,
	}.Plan(selection)
	for _, count := range query.Counts {
		if count.Slot == slotScheduled && selection.Topic != "" {
			mistakes.Add("count", "Remove scheduled.", "a subscription has no scheduled count: such messages wait in the topic")
		}
	}
	if strings.Contains(selection.Subscription, "/") {
		mistakes.Add("subscription", "Give the subscription's own name, without the topic's.", "a subscription's name has no /")
	}
	return query, mistakes
}

func checkName(name string) error {
	switch {
	case strings.Contains(name, "$"):
		return errors.New("it has a $ (for dead letters, name the queue itself and set count: deadLetter)")
	case strings.ContainsAny(name, "*,"):
		return errors.New("it has a * or a comma (for several names, use a pattern or a list)")
	case strings.ContainsAny(name, `?#%\`) || strings.Contains(name, ".."):
		return errors.New(`it has "..", or one of the characters ? # % \`)
	case strings.ContainsFunc(name, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }):
		return errors.New("it has a space or an invisible character")
	case strings.Contains("/"+name+"/", "//") || strings.Contains("/"+name+"/", "/./"):
		return errors.New("a / must stand between two names")
	case len(name) > 260:
		return errors.New("it is longer than 260 characters")
	}
	return nil
}

// Estimate implements providers.Estimator. At best, a list has no entities but the wanted ones.
func (s *Settings) Estimate(targets []providers.Target) (providers.Budget, int) {
	requests := 0
	for _, group := range byTopic(targets) {
		requests += (len(group.named) + pageSize - 1) / pageSize
		if len(group.patterns) > 0 {
			requests++
		}
	}
	host, _ := parseHost(s.Host.Plain)
	return providers.Budget{Host: host, PerSecond: s.rate()}, requests
}

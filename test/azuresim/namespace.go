package azuresim

import (
	"maps"
	"slices"
	"strings"
)

// Counts are an entity's five counts. They are wider than the real ones, so that a test can
// overflow a client.
type Counts struct {
	Active, DeadLetter, Scheduled, Transfer, TransferDeadLetter int64
}

// Status is an entity's state.
type Status string

// The states.
const (
	Active          Status = "Active"
	Disabled        Status = "Disabled"
	SendDisabled    Status = "SendDisabled"
	ReceiveDisabled Status = "ReceiveDisabled"
)

// Defect spoils how an entity is described, in a GET and in a list alike. The zero Defect is none.
type Defect struct {
	// NoContent leaves out the whole description, and NoCountDetails all its counts.
	NoContent, NoCountDetails bool
	// Absent leaves out one count, named by its element, such as "ActiveMessageCount".
	Absent string
	// Unlisted leaves the entity out of lists, while a GET finds it.
	Unlisted bool
}

type entityKind string

const (
	queueKind        entityKind = "Queue"
	topicKind        entityKind = "Topic"
	subscriptionKind entityKind = "Subscription"
)

type entity struct {
	kind entityKind
	// path and collection are in lower case. collection is the path that lists the entity.
	path, collection string
	title            string
	counts           Counts
	status           Status
	defect           Defect
}

// Namespace is a Service Bus namespace. Methods that take a path take a queue's or a topic's name,
// or "TOPIC/subscriptions/NAME", in any case.
type Namespace struct {
	endpoint
	host   string
	issuer *issuer

	entities map[string]*entity
	// listings caches each collection in order.
	listings     map[string][]*entity
	keys         map[string]*Key
	granted      map[string]bool
	missingIs404 bool
	listLimit    int
}

// Namespace returns the namespace at a host, such as contoso.servicebus.windows.net or a Server's
// Addr, and makes it if there is none.
func (s *Sim) Namespace(host string) *Namespace {
	return at(s, host, func(host string) *Namespace {
		return &Namespace{
			endpoint: endpoint{pathFaults: map[string]*armedFault{}},
			host:     host,
			issuer:   s.issuer,
			entities: map[string]*entity{},
			listings: map[string][]*entity{},
			keys:     map[string]*Key{RootKey: {Name: RootKey, Value: NewSecret()}},
			granted:  map[string]bool{},
		}
	})
}

// Host is the namespace's host.
func (n *Namespace) Host() string {
	return n.host
}

// SetQueue sets a queue's counts, and makes it if there is none. The name may hold slashes.
func (n *Namespace) SetQueue(name string, counts Counts) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.ensure(queueKind, name, queuesPath, strings.ToLower(name)).counts = counts
}

// SetTopic makes a topic.
func (n *Namespace) SetTopic(name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.ensure(topicKind, name, topicsPath, strings.ToLower(name))
}

// SetSubscription sets a subscription's counts, and makes it and its topic if need be. Unlike a
// queue, it keeps the case of its name in replies.
func (n *Namespace) SetSubscription(topic, name string, counts Counts) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.ensure(topicKind, topic, topicsPath, strings.ToLower(topic))
	collection := strings.ToLower(topic) + subscriptionsSuffix
	n.ensure(subscriptionKind, collection+"/"+name, collection, name).counts = counts
}

func (n *Namespace) ensure(kind entityKind, path, collection, title string) *entity {
	path = strings.ToLower(path)
	if e := n.entities[path]; e == nil || e.kind != kind {
		n.entities[path] = &entity{kind: kind, path: path, collection: collection, title: title, status: Active}
		clear(n.listings)
	}
	return n.entities[path]
}

// Delete removes an entity, and a topic's subscriptions with it.
func (n *Namespace) Delete(path string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	path = strings.ToLower(path)
	maps.DeleteFunc(n.entities, func(_ string, e *entity) bool { return e.path == path || e.collection == path+subscriptionsSuffix })
	clear(n.listings)
}

// SetStatus sets the state of an entity, which must exist.
func (n *Namespace) SetStatus(path string, status Status) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.existing(path).status = status
}

// SetDefect replaces the defect of an entity, which must exist.
func (n *Namespace) SetDefect(path string, defect Defect) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.existing(path).defect = defect
	clear(n.listings)
}

func (n *Namespace) existing(path string) *entity {
	e := n.entities[strings.ToLower(path)]
	if e == nil {
		panic("azuresim: " + n.host + " has no entity " + path)
	}
	return e
}

// SetEntityFault replaces the fault of the requests for one path. Lists still show the entity.
func (n *Namespace) SetEntityFault(path string, fault Fault) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.pathFaults[strings.ToLower(path)] = arm(fault)
}

// SetMissingIs404 chooses between the two answers for a missing queue or topic: a 404, or the
// default, a 200 with an empty feed. A missing subscription is always a 404.
func (n *Namespace) SetMissingIs404(is404 bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.missingIs404 = is404
}

// SetListLimit makes lists end silently after so many entities. 0 lifts the limit.
func (n *Namespace) SetListLimit(limit int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listLimit = limit
}

// listing returns a collection in the order of its lists. The caller holds mu.
func (n *Namespace) listing(collection string) []*entity {
	listed, cached := n.listings[collection]
	if !cached {
		for _, e := range n.entities {
			if e.collection == collection && !e.defect.Unlisted {
				listed = append(listed, e)
			}
		}
		slices.SortFunc(listed, func(a, b *entity) int { return strings.Compare(a.path, b.path) })
		n.listings[collection] = listed
	}
	return listed
}

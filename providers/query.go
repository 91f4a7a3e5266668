package providers

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/queue-metrics-adapter/providers/fault"
)

// Selection is the part of a metric's entry that says what to read. The loader checks that it
// selects in exactly one way, that no name is empty, and that a pattern compiles. Space around an
// `exact` field is refused rather than trimmed, since some brokers allow it in a name.
type Selection struct {
	Queue               string   `yaml:"queue,omitempty" exact:"true" doc:"One queue."`
	Queues              []string `yaml:"queues,omitempty" exact:"true" doc:"Several queues."`
	QueuePattern        string   `yaml:"queuePattern,omitempty" exact:"true" doc:"Every queue whose whole name matches this RE2 expression."`
	Topic               string   `yaml:"topic,omitempty" doc:"A Service Bus topic; goes with subscription or subscriptionPattern."`
	Subscription        string   `yaml:"subscription,omitempty" doc:"One subscription of the topic."`
	SubscriptionPattern string   `yaml:"subscriptionPattern,omitempty" exact:"true" doc:"Every subscription of the topic whose whole name matches this RE2 expression."`
	Group               string   `yaml:"group,omitempty" exact:"true" doc:"A consumer group of a Redis stream."`
	Count               []string `yaml:"count,omitempty" doc:"Which counts to add up. The default is the broker's backlog."`
}

// Target is one thing to read: a queue, or a pattern that finds queues.
type Target struct {
	// Topic is set when Name or Pattern means subscriptions.
	Topic string
	// Name is in lower case where the broker ignores case. It is empty for a pattern.
	Name    string
	Pattern string
	Group   string
}

// Member is the target of a queue that the pattern t found.
func (t Target) Member(name string) Target {
	return Target{Topic: t.Topic, Name: name, Group: t.Group}
}

// Matcher compiles the pattern t, to match whole names.
func (t Target) Matcher(ignoreCase bool) *regexp.Regexp {
	flags := "s"
	if ignoreCase {
		flags += "i"
	}
	return regexp.MustCompile("^(?" + flags + ":" + t.Pattern + ")$")
}

// String names the target in a message.
func (t Target) String() string {
	noun, owner := "queue", ""
	if t.Topic != "" {
		noun, owner = "subscription", fmt.Sprintf(" of topic %q", t.Topic)
	}
	if t.Group != "" {
		owner = fmt.Sprintf(" (group %q)", t.Group)
	}
	if t.Pattern != "" {
		return fmt.Sprintf("%s pattern %q%s", noun, t.Pattern, owner)
	}
	return fmt.Sprintf("%s %q%s", noun, t.Name, owner)
}

// Query is a selection in a broker's own terms.
type Query struct {
	// Targets are distinct queues, or one pattern.
	Targets []Target
	// Counts are the distinct counts to add up.
	Counts []Count
	// IgnoreCase is set where the broker matches names without regard to case.
	IgnoreCase bool
}

// Dialect says which selections a broker understands.
type Dialect struct {
	// Broker is its name in messages.
	Broker                   string
	Patterns, Topics, Groups bool
	IgnoreCase               bool
	// Counts are those that a metric may name, and Backlog those it gets when it names none.
	Counts, Backlog []Count
	// CheckName, if set, says what is wrong with the name of a queue, topic or subscription.
	CheckName func(name string) error
}

// Plan does the work of Settings.Plan that all brokers share.
func (d Dialect) Plan(s Selection) (Query, fault.Mistakes) {
	var mistakes fault.Mistakes
	if s.QueuePattern != "" && !d.Patterns {
		mistakes.Add("queuePattern", "Name the queues under queues.", "%s has no queuePattern", d.Broker)
	}
	if s.Topic != "" && !d.Topics {
		mistakes.Add("topic", "Use queue or queues.", "%s has no topics", d.Broker)
	}
	if s.Group != "" && !d.Groups {
		mistakes.Add("group", "Remove group.", "%s has no consumer groups", d.Broker)
	}
	return Query{Targets: d.targets(s, &mistakes), Counts: d.counts(s.Count, &mistakes), IgnoreCase: d.IgnoreCase}, mistakes
}

func (d Dialect) targets(s Selection, mistakes *fault.Mistakes) []Target {
	canonical := func(key, name string) string {
		if name != "" && d.CheckName != nil {
			if err := d.CheckName(name); err != nil {
				mistakes.Add(key, "Write the name as "+d.Broker+" shows it.", "%q can't be a name in %s: %v", name, d.Broker, err)
			}
		}
		if d.CheckName == nil && strings.Contains(name, "*") {
			mistakes.Warn(key, "Unless the name really has a *, name each queue.", "%q is one name: its * is no wildcard", name)
		}
		if d.IgnoreCase {
			return strings.ToLower(name)
		}
		return name
	}
	target := Target{
		Topic:   canonical("topic", s.Topic),
		Name:    canonical("queue", s.Queue) + canonical("subscription", s.Subscription),
		Pattern: s.QueuePattern + s.SubscriptionPattern,
		Group:   s.Group,
	}
	if len(s.Queues) == 0 {
		return []Target{target}
	}
	targets := make([]Target, 0, len(s.Queues))
	seen := make(map[Target]bool, len(s.Queues))
	for _, name := range s.Queues {
		member := target.Member(canonical("queues", name))
		if seen[member] {
			mistakes.Warn("queues", "Remove the repeat.", "queue %q is listed twice, and counts once", name)
			continue
		}
		seen[member] = true
		targets = append(targets, member)
	}
	return targets
}

func (d Dialect) counts(names []string, mistakes *fault.Mistakes) []Count {
	if len(names) == 0 {
		return d.Backlog
	}
	valid := make([]string, len(d.Counts))
	for i, count := range d.Counts {
		valid[i] = count.Name
	}
	var counts []Count
	for _, name := range names {
		switch i := slices.Index(valid, name); {
		case len(valid) == 0:
			mistakes.Add("count", "Remove count.", "%s has only one count", d.Broker)
		case i < 0:
			mistakes.Add("count", "Choose from "+strings.Join(valid, ", ")+".", "%s has no count %q", d.Broker, name)
		case !slices.Contains(counts, d.Counts[i]):
			counts = append(counts, d.Counts[i])
		}
	}
	return counts
}

package azuresim

import (
	"html"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Replies are appended as text, which costs a small part of what encoding/xml would. They carry
// every element of the real ones, repeats included, so that parsing them is as much work.
const (
	entryType = "application/atom+xml;type=entry;charset=utf-8"
	feedType  = "application/atom+xml;type=feed;charset=utf-8"

	atomSpace        = ` xmlns="http://www.w3.org/2005/Atom"`
	descriptionSpace = ` xmlns="http://schemas.microsoft.com/netservices/2010/10/servicebus/connect" xmlns:i="http://www.w3.org/2001/XMLSchema-instance"`

	created = "1999-03-04T05:06:07Z"
	touched = "1999-03-04T05:06:07.8901234Z"
	forever = "P10675199DT2H48M5.4775807S"

	messageBytes = 256
)

// atom is a reply being written.
type atom []byte

// add appends elements, given as pairs of name and escaped text.
func (a *atom) add(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		a.raw("<", pairs[i], ">", pairs[i+1], "</", pairs[i], ">")
	}
}

func (a *atom) raw(parts ...string) {
	for _, part := range parts {
		*a = append(*a, part...)
	}
}

func (a *atom) number(name string, n int64) {
	a.add(name, strconv.FormatInt(n, 10))
}

// serviceFeed is the answer, with status 200, for an entity that doesn't exist.
func serviceFeed() []byte {
	var a atom
	a.raw("<feed", atomSpace, `><title type="text">Publicly Listed Services</title>`,
		`<subtitle type="text">This is the list of publicly-listed services currently available.</subtitle>`)
	a.add("id", "uuid:"+newGUID()+";id=1", "updated", time.Now().UTC().Format(time.RFC3339), "generator", "Service Bus 1.1")
	a.raw("</feed>")
	return a
}

func (n *Namespace) feed(title string, page []*entity, r *http.Request) []byte {
	self := n.selfURL(r)
	a := make(atom, 0, 512+2400*len(page))
	a.raw("<feed", atomSpace, `><title type="text">`, title, "</title>")
	a.add("id", self, "updated", time.Now().UTC().Format(time.RFC3339))
	a.raw(`<link rel="self" href="`, self, `"/>`)
	for _, e := range page {
		a = n.appendEntry(a, e, ` xml:base="`+self+`"`)
	}
	a.raw("</feed>")
	return a
}

func (n *Namespace) selfURL(r *http.Request) string {
	return html.EscapeString("https://" + n.host + r.URL.RequestURI())
}

func (n *Namespace) appendEntry(a atom, e *entity, attributes string) atom {
	self := html.EscapeString("https://" + n.host + "/" + e.path + "?api-version=2021-05")
	a.raw("<entry", attributes, "><id>", self, `</id><title type="text">`, html.EscapeString(e.title), "</title>")
	a.add("published", created, "updated", created)
	if e.kind != subscriptionKind {
		name, _, _ := strings.Cut(n.host, ".")
		a.raw("<author><name>", name, "</name></author>")
	}
	a.raw(`<link rel="self" href="`, self, `"/>`)
	if !e.defect.NoContent {
		a.raw(`<content type="application/xml"><`, string(e.kind), "Description", descriptionSpace, ">")
		switch e.kind {
		case queueKind:
			n.describeQueue(&a, e)
		case topicKind:
			n.describeTopic(&a, e)
		case subscriptionKind:
			describeSubscription(&a, e)
		}
		a.raw("</", string(e.kind), "Description></content>")
	}
	a.raw("</entry>")
	return a
}

func (n *Namespace) describeQueue(a *atom, e *entity) {
	a.add("LockDuration", "PT1M", "MaxSizeInMegabytes", "1024", "RequiresDuplicateDetection", "false", "RequiresSession", "false",
		"DefaultMessageTimeToLive", forever, "DeadLetteringOnMessageExpiration", "false", "DuplicateDetectionHistoryTimeWindow", "PT10M",
		"MaxDeliveryCount", "10", "EnableBatchedOperations", "true")
	a.number("SizeInBytes", e.counts.total()*messageBytes)
	a.number("MessageCount", e.counts.total())
	a.add("IsAnonymousAccessible", "false")
	n.describeKeys(a, e)
	describeState(a, e)
	a.add("SupportOrdering", "true")
	describeCounts(a, e)
	a.add("AutoDeleteOnIdle", forever, "EnablePartitioning", "false", "IsAnonymousAccessible", "false", "SupportOrdering", "true",
		"EntityAvailabilityStatus", "Available", "EnableExpress", "false")
}

func (n *Namespace) describeTopic(a *atom, e *entity) {
	a.add("DefaultMessageTimeToLive", forever, "MaxSizeInMegabytes", "1024", "RequiresDuplicateDetection", "false",
		"DuplicateDetectionHistoryTimeWindow", "PT10M", "EnableBatchedOperations", "true", "SizeInBytes", "0",
		"FilteringMessagesBeforePublishing", "false", "IsAnonymousAccessible", "false")
	n.describeKeys(a, e)
	describeState(a, e)
	a.add("SupportOrdering", "false")
	describeCounts(a, e)
	a.number("SubscriptionCount", int64(len(n.listing(e.path+subscriptionsSuffix))))
	a.add("AutoDeleteOnIdle", forever, "EnablePartitioning", "false", "FilteringMessagesBeforePublishing", "false",
		"IsAnonymousAccessible", "false", "EntityAvailabilityStatus", "Available", "EnableSubscriptionPartitioning", "false", "EnableExpress", "false")
}

func describeSubscription(a *atom, e *entity) {
	a.add("LockDuration", "PT1M", "RequiresSession", "false", "DefaultMessageTimeToLive", forever,
		"DeadLetteringOnMessageExpiration", "false", "DeadLetteringOnFilterEvaluationExceptions", "true")
	a.number("MessageCount", e.counts.total())
	a.add("MaxDeliveryCount", "10", "EnableBatchedOperations", "true")
	describeState(a, e)
	describeCounts(a, e)
	a.add("AutoDeleteOnIdle", forever, "EntityAvailabilityStatus", "Available")
}

func describeState(a *atom, e *entity) {
	a.add("Status", string(e.status), "CreatedAt", touched, "UpdatedAt", touched, "AccessedAt", touched)
}

// describeKeys gives away the entity's own keys, as the real service does.
func (n *Namespace) describeKeys(a *atom, e *entity) {
	a.raw("<AuthorizationRules>")
	for _, key := range n.keys {
		if key.EntityPath != e.path {
			continue
		}
		a.raw(`<AuthorizationRule i:type="SharedAccessAuthorizationRule">`)
		a.add("ClaimType", "SharedAccessKey", "ClaimValue", "None")
		a.raw("<Rights>")
		a.add("AccessRights", "Listen", "AccessRights", "Send")
		if !key.NoManage {
			a.add("AccessRights", "Manage")
		}
		a.raw("</Rights>")
		a.add("CreatedTime", touched, "ModifiedTime", touched, "KeyName", html.EscapeString(key.Name), "PrimaryKey", html.EscapeString(key.Value))
		a.raw("</AuthorizationRule>")
	}
	a.raw("</AuthorizationRules>")
}

func describeCounts(a *atom, e *entity) {
	if e.defect.NoCountDetails {
		return
	}
	count := func(element string, n int64) {
		if element != "d2p1:"+e.defect.Absent {
			a.number(element, n)
		}
	}
	a.raw(`<CountDetails xmlns:d2p1="http://schemas.microsoft.com/netservices/2011/06/servicebus">`)
	count("d2p1:ActiveMessageCount", e.counts.Active)
	count("d2p1:DeadLetterMessageCount", e.counts.DeadLetter)
	count("d2p1:ScheduledMessageCount", e.counts.Scheduled)
	count("d2p1:TransferMessageCount", e.counts.Transfer)
	count("d2p1:TransferDeadLetterMessageCount", e.counts.TransferDeadLetter)
	a.raw("</CountDetails>")
}

func (c Counts) total() int64 {
	return c.Active + c.DeadLetter + c.Scheduled + c.Transfer + c.TransferDeadLetter
}

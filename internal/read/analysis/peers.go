package analysis

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// Node is what makes or takes calls. The name of a service that has none is empty.
type Node struct {
	Name string
	Kind NodeKind
}

// NodeKind says what a node is.
type NodeKind string

// The kinds of node.
const (
	Service  NodeKind = "service"
	Database NodeKind = "database"
	Queue    NodeKind = "queue"
)

// Other is the name under which all are counted that come after too many.
const Other = "(other)"

func (n Node) compare(other Node) int {
	return cmp.Or(strings.Compare(n.Name, other.Name), cmp.Compare(n.Kind, other.Kind))
}

// peer is the node that a span names as the other end of its call.
type peer struct {
	Node
	side side
}

// side is the span's own.
type side uint8

const (
	noSide side = iota
	calls
	consumes
)

// peerAttributes are those of the semantic conventions that name a peer.
type peerAttributes struct {
	service, database, namespace, broker, destination, template, operation string
	isNameless                                                             bool
}

// take knows both the present key of each, and the one that older instrumentation sends.
func (a *peerAttributes) take(key, value string) {
	switch key {
	case "service.peer.name", "peer.service":
		a.service = value
	case "db.system.name", "db.system":
		a.database = value
	case "db.namespace", "db.name":
		a.namespace = value
	case "messaging.system":
		a.broker = value
	case "messaging.destination.name", "messaging.destination":
		a.destination = value
	case "messaging.destination.template":
		a.template = value
	case "messaging.operation.type", "messaging.operation":
		a.operation = value
	case "messaging.destination.temporary", "messaging.destination.anonymous":
		a.isNameless = a.isNameless || value == "true"
	}
}

// peer takes the span's kind. The names of temporary queues are left out, since each request may have its own.
func (a *peerAttributes) peer(kind records.SpanKind) peer {
	under := func(system, name string) string { return strings.TrimSuffix(system+"/"+name, "/") }
	switch {
	case a.broker != "":
		if a.isNameless {
			a.destination = ""
		}
		queue := Node{under(a.broker, cmp.Or(a.template, a.destination)), Queue}
		if kind == records.ConsumerSpan {
			return peer{queue, consumes}
		}
		// A client may also poll, or settle a message. The span that processes it counts for those.
		if kind == records.ProducerSpan || a.operation == "send" || a.operation == "publish" {
			return peer{queue, calls}
		}
	case kind == records.ConsumerSpan:
	case a.database != "":
		return peer{Node{cmp.Or(strings.Clone(a.service), under(a.database, a.namespace)), Database}, calls}
	case a.service != "":
		return peer{Node{strings.Clone(a.service), Service}, calls}
	}
	return peer{}
}

func peersOf(t records.Table) records.Field[peer] {
	kinds, attributes := t.SpanKinds(), t.EachAttribute()
	over := func(batch arrow.RecordBatch) func(int) peer {
		kindOf, each := kinds.Over(batch), attributes.Over(batch)
		var found peerAttributes
		take := found.take
		return func(row int) peer {
			kind := kindOf(row)
			if kind != records.ClientSpan && kind != records.ProducerSpan && kind != records.ConsumerSpan {
				return peer{}
			}
			found = peerAttributes{}
			each(row, take)
			return found.peer(kind)
		}
	}
	return records.Field[peer]{Columns: slices.Concat(kinds.Columns, attributes.Columns), Over: over}
}

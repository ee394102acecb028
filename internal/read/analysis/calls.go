// Package analysis sums up many records, to show where a fault lies: the rates and calls of services, the patterns and
// fields of logs, and what sets some spans apart from others. The command line, the explorer and the MCP server all
// use it, on a table of any schema.
//
// Its memory is bounded however many records there are. Where it must take a sample, its result says so.
package analysis

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Call counts the calls from one service to another, or between a service and a database or a queue.
type Call struct {
	From, To      Node
	Count, Errors int
}

// CallGraph is in the order of the names.
type CallGraph struct {
	Calls []Call
	// Share is that of the traces which were counted. If it is below 1, the counts are scaled up from those.
	Share float64
}

// Calls counts those that began in a period. A call is a span whose parent is of another service, or one that names a
// peer which no span of the table stands for. Past so many spans, it takes a sample of the traces.
func Calls(ctx context.Context, t records.Table, period table.Period, mostSpans int) (CallGraph, error) {
	parentsLead, _ := t.Margin(period)
	c := newCallCounter(t, period.Since, mostSpans)
	scan := scanner.Scan{
		Columns: t.Only([]string{t.Column.TraceID, t.Column.SpanID, t.Column.ParentID, t.Column.Status},
			c.times.Columns, c.services.Columns, c.peers.Columns),
		Period: table.Period{Since: period.Since.Add(-parentsLead), Until: period.Until},
		Where:  t.IsOf(request.Traces),
	}
	scan.Files = t.Readable(scan.Period)
	if err := t.EachBatch(ctx, scan, c.add); err != nil {
		return CallGraph{}, err
	}
	return c.graph(), nil
}

// callCounter joins spans with their parents. A span is known by a hash of its ids, so that it takes little memory.
type callCounter struct {
	records.Table
	since    time.Time
	times    records.Field[time.Time]
	services records.Field[string]
	peers    records.Field[peer]

	nodes  []Node
	places map[Node]int16
	// spans has each span under its own hash, and children has it under its parent's. Named has those with a peer.
	spans, children, named []hashedSpan
	mostSpans, held        int
	// lastHash is the greatest that is in the sample. A hash begins with that of the trace.
	lastHash uint64
}

type hashedSpan struct {
	hash uint64
	// service and peer are places among the nodes.
	service, peer int16
	side          side
	hasFailed     bool
}

const (
	hashedSpanSize = 20 // with the room that a slice has to grow
	traceBits      = 16
	// mostNodes bounds the names that are told apart. All further ones count as Other.
	mostNodes = 10_000
)

func newCallCounter(t records.Table, since time.Time, mostSpans int) *callCounter {
	return &callCounter{
		Table: t, since: since, times: t.Times(), services: t.Services(), peers: peersOf(t),
		places: map[Node]int16{}, mostSpans: mostSpans, lastHash: math.MaxUint64,
	}
}

func (c *callCounter) placeOf(n Node) int16 {
	place, isKnown := c.places[n]
	if !isKnown && len(c.nodes) >= mostNodes && n.Name != Other {
		return c.placeOf(Node{Other, n.Kind})
	}
	if !isKnown {
		place, c.nodes = int16(len(c.nodes)), append(c.nodes, n)
		c.places[n] = place
	}
	return place
}

func (c *callCounter) add(batch arrow.RecordBatch, live []int32) error {
	column := func(name string) arrow.Array { return vector.Named(batch, name) }
	traces, spans, parents := column(c.Column.TraceID), column(c.Column.SpanID), column(c.Column.ParentID)
	statuses := column(c.Column.Status)
	timeOf, serviceOf, peerOf := c.times.Over(batch), c.services.Over(batch), c.peers.Over(batch)
	for _, number := range live {
		row := int(number)
		trace := xxh3.HashString(vector.Text(traces, row))
		hashOf := func(id string) uint64 {
			return trace>>(64-traceBits)<<(64-traceBits) | xxh3.HashStringSeed(id, trace)>>traceBits
		}
		s := hashedSpan{hash: hashOf(vector.Text(spans, row))}
		if s.hash > c.lastHash {
			continue
		}
		s.service = c.placeOf(Node{serviceOf(row), Service})
		if c.spans = append(c.spans, s); timeOf(row).Before(c.since) {
			continue
		}
		s.hasFailed = vector.Text(statuses, row) == records.FailedStatus
		if p := peerOf(row); p.side != noSide {
			s.side, s.peer = p.side, c.placeOf(p.Node)
			c.named = append(c.named, s)
		}
		if parent := vector.Text(parents, row); parent != "" && s.side != consumes {
			s.hash = hashOf(parent)
			c.children = append(c.children, s)
		}
	}
	return c.makeRoom()
}

// makeRoom halves the sample until it is small enough.
func (c *callCounter) makeRoom() error {
	for len(c.spans) > c.mostSpans && c.lastHash >= 1<<(64-traceBits) {
		c.lastHash /= 2
		for _, list := range []*[]hashedSpan{&c.spans, &c.children, &c.named} {
			*list = slices.DeleteFunc(*list, func(s hashedSpan) bool { return s.hash > c.lastHash })
		}
	}
	more := max(hashedSpanSize*(len(c.spans)+len(c.children)+len(c.named))-c.held, 0)
	c.held += more
	return c.Hold(more)
}

func (c *callCounter) graph() CallGraph {
	g, counted := CallGraph{Share: (float64(c.lastHash) + 1) / (1 << 64)}, map[[2]int16]*Call{}
	count := func(from, to int16, hasFailed bool) {
		call := counted[[2]int16{from, to}]
		if call == nil {
			call = &Call{From: c.nodes[from], To: c.nodes[to]}
			counted[[2]int16{from, to}] = call
		}
		if call.Count += int(1 / g.Share); hasFailed {
			call.Errors += int(1 / g.Share)
		}
	}
	byHash := func(a, b hashedSpan) int { return cmp.Compare(a.hash, b.hash) }
	slices.SortFunc(c.spans, byHash)
	isAnswered := make([]bool, len(c.spans))
	for _, child := range c.children {
		at, isFound := slices.BinarySearchFunc(c.spans, child, byHash)
		if isFound && c.spans[at].service != child.service {
			isAnswered[at] = true
			count(c.spans[at].service, child.service, child.hasFailed)
		}
	}
	for _, s := range c.named {
		if at, _ := slices.BinarySearchFunc(c.spans, s, byHash); s.side == consumes {
			count(s.peer, s.service, s.hasFailed)
		} else if !isAnswered[at] && s.peer != s.service {
			count(s.service, s.peer, s.hasFailed)
		}
	}
	for _, call := range counted {
		g.Calls = append(g.Calls, *call)
	}
	slices.SortFunc(g.Calls, func(a, b Call) int { return cmp.Or(a.From.compare(b.From), a.To.compare(b.To)) })
	return g
}

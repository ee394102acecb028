// Package restore turns rows of the otel schema back into the OTLP records that
// they came from. docs/replay.md gives the format of the columns that make it exact.
package restore

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/request"
	"github.com/otel-lakehouse/lakehouse/internal/rows"
	"github.com/otel-lakehouse/lakehouse/internal/vector"
)

// ErrNotRestorable means that a table or row was not written with the otel schema.
var ErrNotRestorable = errors.New("only rows of the otel schema can be rebuilt as OTLP; the other schemas and mappings drop types and levels")

// Rebuilder collects rows into a request for each signal.
type Rebuilder struct {
	columns  map[string]arrow.Array
	row      int
	entries  []entry
	key      []byte
	outlines map[string]*outline

	requests map[request.Signal]*request.Request
	scopes   map[string]*request.Record // where the records of each resource and scope go
	metrics  map[string]*request.Record
	// Records and Bytes, an estimate, measure what was collected since the last Take.
	Records, Bytes int
}

// outline is the content of otel_restore_scope.
type outline struct {
	V                                 int
	Resource, Scope                   string
	ResourceSchemaURL, ScopeSchemaURL string
	Metadata                          json.RawMessage
	MetadataTypes                     string
	OTLP                              []byte
}

// NewRebuilder returns an empty rebuilder.
func NewRebuilder() *Rebuilder {
	b := &Rebuilder{columns: map[string]arrow.Array{}}
	b.Take()
	return b
}

// Take returns the requests, and starts afresh.
func (b *Rebuilder) Take() (requests []*request.Request) {
	for _, signal := range request.Signals {
		if r := b.requests[signal]; r != nil {
			requests = append(requests, r)
		}
	}
	b.requests, b.outlines = map[request.Signal]*request.Request{}, map[string]*outline{}
	b.scopes, b.metrics, b.Records, b.Bytes = map[string]*request.Record{}, map[string]*request.Record{}, 0, 0
	return requests
}

// Use sets the batch whose rows Add takes.
func (b *Rebuilder) Use(batch arrow.RecordBatch) {
	clear(b.columns)
	for i, column := range batch.Columns() {
		if name, ok := strings.CutPrefix(batch.ColumnName(i), "otel_"); ok || name == rows.SignalColumn {
			b.columns[name] = column
		}
	}
}

// view returns a cell that shares the batch's memory; text returns one that can be kept.
func (b *Rebuilder) view(name string) string { return vector.Text(b.columns[name], b.row) }

func (b *Rebuilder) text(name string) string {
	text := strings.Clone(b.view(name))
	b.Bytes += len(text)
	return text
}

func (b *Rebuilder) long(name string) int64 {
	n, _ := vector.Int(b.columns[name], b.row)
	return n
}

func (b *Rebuilder) has(name string) bool {
	column := b.columns[name]
	return column != nil && column.IsValid(b.row)
}

// signal goes by cells that are never null, since a table may have changed its signals.
func (b *Rebuilder) signal() request.Signal {
	switch {
	case b.has("instrument"):
		return request.Metrics
	case b.has("span_kind"):
		return request.Traces
	}
	return request.Logs
}

// Add rebuilds a row of the batch.
func (b *Rebuilder) Add(row int) error {
	b.row = row
	o, err := b.outline()
	if err != nil {
		return err
	}
	types, rest, _ := strings.Cut(b.view("restore"), ";")
	whole, hidden, _ := strings.Cut(rest, ";")
	if err := b.readEntries(hidden); err != nil {
		return err
	}
	resources, outer := topLevel(o.Resource), topLevel(o.Resource)+topLevel(o.Scope)
	if outer > len(b.entries) {
		return errMismatch
	}
	into, err := b.place(o, b.entries[:resources], b.entries[resources:outer])
	if err != nil {
		return err
	}
	b.Records, b.Bytes = b.Records+1, b.Bytes+len(whole)+100
	if whole != "" {
		return appendWhole(into, whole)
	}
	types, dropped, _ := strings.Cut(types, "#")
	l := &letters{left: types}
	if into.AppendEmpty(); dropped != "" {
		l.fail(setDropped(into, dropped))
	}
	l.attributes(into.Attributes, b.entries[outer:])
	if b.fill(into, l); l.left != "" {
		l.fail(errors.New("a type has no value"))
	}
	return l.err
}

func (b *Rebuilder) outline() (*outline, error) {
	text := b.view("restore_scope")
	if o := b.outlines[text]; o != nil {
		return o, nil
	}
	if text == "" {
		return nil, ErrNotRestorable
	}
	o := &outline{}
	if err := json.Unmarshal([]byte(text), o); err != nil || o.V != 1 {
		return nil, fmt.Errorf("%s is in an unknown format; it may come from a newer Lakehouse", rows.RestoreScopeColumn)
	}
	b.outlines[strings.Clone(text)] = o
	return o, nil
}

// readEntries lists the attributes of all three levels in order, with the hidden ones back in their places.
func (b *Rebuilder) readEntries(hidden string) error {
	b.entries = b.entries[:0]
	if m, ok := b.columns["attributes"].(*array.Map); ok && m.IsValid(b.row) {
		for at, end := m.ValueOffsets(b.row); at < end; at++ {
			e := entry{vector.Text(m.Keys(), int(at)), vector.Text(m.Items(), int(at))}
			b.entries, b.Bytes = append(b.entries, e), b.Bytes+len(e.key)+len(e.text)
		}
	}
	var triples [][3]any
	if hidden != "" && json.Unmarshal([]byte(hidden), &triples) != nil {
		return errMismatch
	}
	for _, triple := range triples {
		place, _ := triple[0].(float64)
		if place < 0 || place > float64(len(b.entries)) {
			return errMismatch
		}
		b.entries = slices.Insert(b.entries, int(place), entry{fmt.Sprint(triple[1]), fmt.Sprint(triple[2])})
	}
	return nil
}

func (b *Rebuilder) addToKey(texts ...string) {
	for _, text := range texts {
		b.key = append(append(strconv.AppendInt(b.key, int64(len(text)), 10), ':'), text...)
	}
}

// place returns the scope, or metric, to which the row's record belongs.
func (b *Rebuilder) place(o *outline, resource, scope []entry) (_ *request.Record, err error) {
	signal := b.signal()
	b.key = append(b.key[:0], byte(signal))
	b.addToKey(o.Resource, o.Scope, o.ResourceSchemaURL, o.ScopeSchemaURL, string(o.OTLP), b.view("scope_name"), b.view("scope_version"))
	for _, e := range b.entries[:len(resource)+len(scope)] {
		b.addToKey(e.key, e.text)
	}
	into := b.scopes[string(b.key)]
	if into == nil {
		if into, err = b.newScope(signal, o, resource, scope); err != nil {
			return nil, err
		}
		b.scopes[string(b.key)] = into
	}
	if signal != request.Metrics {
		return into, nil
	}
	instrument := b.view("instrument")
	b.addToKey(b.view("restore_scope"), b.view("name"), b.view("unit"), b.view("description"), instrument,
		b.view(instrument+"_aggregation_temporality"), strconv.FormatBool(b.monotonic()))
	if b.metrics[string(b.key)] == nil {
		b.metrics[string(b.key)], err = b.newMetric(*into, o)
	}
	return b.metrics[string(b.key)], err
}

func (b *Rebuilder) monotonic() bool {
	return vector.Value(b.columns["sum_is_monotonic"], b.row) == true
}

func (b *Rebuilder) newScope(signal request.Signal, o *outline, resource, scope []entry) (*request.Record, error) {
	if b.requests[signal] == nil {
		b.requests[signal] = request.New(signal)
	}
	if o.OTLP != nil {
		from, err := firstRecord(signal, o.OTLP)
		if err != nil {
			return nil, err
		}
		return b.requests[signal].AppendScopeOf(from), nil
	}
	into := b.requests[signal].AppendScope(o.ResourceSchemaURL, o.ScopeSchemaURL)
	into.Scope.SetName(b.text("scope_name"))
	into.Scope.SetVersion(b.text("scope_version"))
	l := &letters{left: o.Resource + o.Scope}
	l.attributes(into.Resource.Attributes(), resource)
	l.attributes(into.Scope.Attributes(), scope)
	return into, l.err
}

func (b *Rebuilder) newMetric(into request.Record, o *outline) (*request.Record, error) {
	if o.OTLP != nil {
		from, err := firstRecord(request.Metrics, o.OTLP)
		if err == nil {
			into.AppendMetricOf(from)
		}
		return &into, err
	}
	instrument := b.view("instrument")
	into.Instrument = pmetric.MetricTypeGauge
	for into.Instrument < pmetric.MetricTypeSummary && rows.InstrumentName(into.Instrument) != instrument {
		into.Instrument++
	}
	into.AppendMetric(enum[pmetric.AggregationTemporality](b.view(instrument+"_aggregation_temporality")), b.monotonic())
	into.Metric.SetName(b.text("name"))
	into.Metric.SetUnit(b.text("unit"))
	into.Metric.SetDescription(b.text("description"))
	l := &letters{left: o.MetadataTypes}
	l.object(into.Metric.Metadata(), o.Metadata)
	return &into, l.err
}

// firstRecord decodes a request that holds one record.
func firstRecord(signal request.Signal, data []byte) (*request.Record, error) {
	r, err := request.FromProto(signal, data)
	var record request.Record
	if err != nil || record.Walk(r, func() bool { return false }) {
		return nil, errMismatch
	}
	return &record, nil
}

func appendWhole(into *request.Record, encoded string) error {
	data, _ := base64.StdEncoding.DecodeString(encoded)
	from, err := firstRecord(into.Signal, data)
	if err != nil || from.Instrument != into.Instrument {
		return cmp.Or(err, errMismatch)
	}
	into.AppendCopy(from)
	return nil
}

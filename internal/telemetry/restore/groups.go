package restore

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// group is a request, resource, scope or metric that is being rebuilt.
type group struct {
	at    request.Record    // points at it
	inner map[string]*group // by key
}

// key tells groups apart by their texts. A long text is replaced by a number,
// so that the rows that share it do not each copy and hash it.
type key struct {
	bytes   []byte
	size    int // of the texts
	numbers map[string]int
	seen    rows.Memo[int]
}

func (k *key) start(texts ...string) {
	k.bytes = k.bytes[:0]
	k.size = 0
	k.add(texts...)
}

func (k *key) add(texts ...string) {
	for _, text := range texts {
		k.size += len(text)
		k.bytes = binary.AppendUvarint(k.bytes, uint64(len(text)))
		if len(text) < rows.LongText {
			k.bytes = append(k.bytes, text...)
		} else {
			k.bytes = binary.AppendUvarint(k.bytes, uint64(k.seen.Get(text, k.number)))
		}
	}
}

func (k *key) addEntries(entries []entry) {
	for _, e := range entries {
		k.add(e.key, e.text)
	}
}

func (k *key) number(text string) int {
	n, known := k.numbers[text]
	if !known {
		n = len(k.numbers)
		k.numbers[strings.Clone(text)] = n
	}
	return n
}

// outline is a decoded cell of otel_restore_scope. It describes the levels that enclose a record.
type outline struct {
	V                                 int
	Resource, Scope                   string
	ResourceSchemaURL, ScopeSchemaURL string
	Metadata                          json.RawMessage
	MetadataTypes                     string
	OTLP                              []byte

	resourceEntries, scopeEntries int
	exact                         *request.Record             // OTLP, decoded
	parts                         [request.RecordLevel]string // what the cell says of each level, for the level's key
}

// outline decodes the row's otel_restore_scope, once for all the rows that have the same.
func (b *Rebuilder) outline(signal request.Signal) (*outline, error) {
	text := b.view("restore_scope")
	b.key.start(signal.String(), text)
	if o := b.outlines[string(b.key.bytes)]; o != nil {
		return o, nil
	}
	o, err := decodeOutline(signal, text)
	if err != nil {
		return nil, err
	}
	b.outlines[string(b.key.bytes)] = o
	b.countShared(len(text))
	return o, nil
}

func decodeOutline(signal request.Signal, text string) (*outline, error) {
	o := &outline{}
	err := json.Unmarshal([]byte(text), o)
	if err != nil || o.V != 1 {
		return nil, errors.New(rows.RestoreScopeColumn + " is in an unknown format; it may come from a newer Lakehouse")
	}
	o.resourceEntries = topLevel(o.Resource)
	o.scopeEntries = topLevel(o.Scope)
	if o.OTLP == nil {
		o.parts[request.ResourceLevel] = o.Resource + ";" + o.ResourceSchemaURL
		o.parts[request.ScopeLevel] = o.Scope + ";" + o.ScopeSchemaURL
		o.parts[request.MetricLevel] = o.MetadataTypes + ";" + string(o.Metadata)
		return o, nil
	}
	o.exact, err = firstRecord(signal, o.OTLP)
	if err != nil {
		return nil, err
	}
	for level := request.ResourceLevel; level < request.RecordLevel; level++ {
		data, err := o.exact.Only(level).Proto()
		if err != nil {
			return nil, err
		}
		o.parts[level] = "otlp:" + string(data)
	}
	return o, nil
}

// large is the size from which a resource, scope or metric counts as costly to repeat.
const large = 4 << 10

func (b *Rebuilder) countShared(size int) {
	if size < large {
		b.Bytes += size
		return
	}
	b.LargeBytes += size
	b.Largest = max(b.Largest, size)
}

// place returns the scope, or metric, to which the row's record belongs.
func (b *Rebuilder) place(signal request.Signal, o *outline, resource, scope []entry) (*request.Record, error) {
	g := b.requests[signal]
	if g == nil {
		g = &group{at: request.Record{Request: request.New(signal)}}
		b.requests[signal] = g
	}
	innermost := request.ScopeLevel
	if signal == request.Metrics {
		innermost = request.MetricLevel
	}
	attributes := [request.RecordLevel][]entry{request.ResourceLevel: resource, request.ScopeLevel: scope}
	for level := request.ResourceLevel; level <= innermost; level++ {
		b.setKey(level, o, attributes[level])
		inner := g.inner[string(b.key.bytes)]
		if inner == nil {
			inner = &group{at: g.at}
			if err := b.appendLevel(&inner.at, level, o, attributes[level]); err != nil {
				return nil, err
			}
			if g.inner == nil {
				g.inner = map[string]*group{}
			}
			g.inner[string(b.key.bytes)] = inner
			b.countShared(b.key.size)
		}
		g = inner
	}
	return &g.at, nil
}

// setKey makes the key of the row's resource, scope or metric.
func (b *Rebuilder) setKey(level request.Level, o *outline, attributes []entry) {
	b.key.start(o.parts[level])
	b.key.addEntries(attributes)
	switch level {
	case request.ScopeLevel:
		b.key.add(b.view("scope_name"), b.view("scope_version"))
	case request.MetricLevel:
		b.key.add(b.view("name"), b.view("unit"), b.view("description"))
		b.key.add(b.view("instrument"), b.temporality(), strconv.FormatBool(b.monotonic()))
	}
}

// appendLevel adds the row's resource, scope or metric.
func (b *Rebuilder) appendLevel(into *request.Record, level request.Level, o *outline, attributes []entry) error {
	var l letters
	switch {
	case o.exact != nil:
		into.AppendLevelOf(o.exact, level)
	case level == request.ResourceLevel:
		into.AppendResource(o.ResourceSchemaURL)
		l.left = o.Resource
		l.attributes(into.Resource.Attributes(), attributes)
	case level == request.ScopeLevel:
		into.AppendResourceScope(o.ScopeSchemaURL)
		into.Scope.SetName(b.clone("scope_name"))
		into.Scope.SetVersion(b.clone("scope_version"))
		l.left = o.Scope
		l.attributes(into.Scope.Attributes(), attributes)
	default:
		b.appendMetric(into)
		l.left = o.MetadataTypes
		l.object(into.Metric.Metadata(), o.Metadata)
	}
	return l.err
}

func (b *Rebuilder) appendMetric(into *request.Record) {
	instrument := b.view("instrument")
	into.Instrument = pmetric.MetricTypeGauge
	for into.Instrument < pmetric.MetricTypeSummary && rows.InstrumentName(into.Instrument) != instrument {
		into.Instrument++
	}
	into.AppendMetric(enum[pmetric.AggregationTemporality](b.temporality()), b.monotonic())
	into.Metric.SetName(b.clone("name"))
	into.Metric.SetUnit(b.clone("unit"))
	into.Metric.SetDescription(b.clone("description"))
}

func (b *Rebuilder) temporality() string {
	return b.view(b.view("instrument") + "_aggregation_temporality")
}

func (b *Rebuilder) monotonic() bool {
	return vector.Value(b.columns["sum_is_monotonic"], b.row) == true
}

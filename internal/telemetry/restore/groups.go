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
	seen    vector.LongTexts[int]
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
		if len(text) < vector.LongText {
			k.bytes = append(k.bytes, text...)
		} else {
			k.bytes = binary.AppendUvarint(k.bytes, uint64(k.seen.Get(text, k.number)))
		}
	}
}

func (k *key) addEntries(entries []Attribute) {
	for _, e := range entries {
		k.add(e.Key, e.Text)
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

// scopeCell is a decoded cell of otel_restore_scope. It describes the levels that enclose a record.
type scopeCell struct {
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

// scopeCell decodes the row's otel_restore_scope, once for all the rows that have the same.
func (b *Rebuilder) scopeCell(signal request.Signal) (*scopeCell, error) {
	text := b.view("restore_scope")
	b.key.start(signal.String(), text)
	if cell := b.scopeCells[string(b.key.bytes)]; cell != nil {
		return cell, nil
	}
	cell, err := decodeScopeCell(signal, text)
	if err != nil {
		return nil, err
	}
	b.scopeCells[string(b.key.bytes)] = cell
	b.countShared(len(text))
	return cell, nil
}

func decodeScopeCell(signal request.Signal, text string) (*scopeCell, error) {
	cell := &scopeCell{}
	err := json.Unmarshal([]byte(text), cell)
	if err != nil || cell.V != 1 {
		return nil, errors.New(rows.RestoreScopeColumn + " is in an unknown format; it may come from a newer Lakehouse")
	}
	cell.resourceEntries = topLevel(cell.Resource)
	cell.scopeEntries = topLevel(cell.Scope)
	if cell.OTLP == nil {
		cell.parts[request.ResourceLevel] = cell.Resource + ";" + cell.ResourceSchemaURL
		cell.parts[request.ScopeLevel] = cell.Scope + ";" + cell.ScopeSchemaURL
		cell.parts[request.MetricLevel] = cell.MetadataTypes + ";" + string(cell.Metadata)
		return cell, nil
	}
	cell.exact, err = firstRecord(signal, cell.OTLP)
	if err != nil {
		return nil, err
	}
	for level := request.ResourceLevel; level < request.RecordLevel; level++ {
		data, err := cell.exact.Only(level).Proto()
		if err != nil {
			return nil, err
		}
		cell.parts[level] = "otlp:" + string(data)
	}
	return cell, nil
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
func (b *Rebuilder) place(signal request.Signal, cell *scopeCell, levels Levels) (*request.Record, error) {
	g := b.requests[signal]
	if g == nil {
		g = &group{at: request.Record{Request: request.New(signal)}}
		b.requests[signal] = g
	}
	innermost := request.ScopeLevel
	if signal == request.Metrics {
		innermost = request.MetricLevel
	}
	attributes := [request.RecordLevel][]Attribute{
		request.ResourceLevel: levels.Resource, request.ScopeLevel: levels.Scope,
	}
	for level := request.ResourceLevel; level <= innermost; level++ {
		b.setKey(level, cell, attributes[level])
		inner := g.inner[string(b.key.bytes)]
		if inner == nil {
			inner = &group{at: g.at}
			if err := b.appendLevel(&inner.at, level, cell, attributes[level]); err != nil {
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
func (b *Rebuilder) setKey(level request.Level, cell *scopeCell, attributes []Attribute) {
	b.key.start(cell.parts[level])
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
func (b *Rebuilder) appendLevel(
	into *request.Record, level request.Level, cell *scopeCell, attributes []Attribute,
) error {
	var d decoder
	switch {
	case cell.exact != nil:
		into.AppendLevelOf(cell.exact, level)
	case level == request.ResourceLevel:
		into.AppendResource(cell.ResourceSchemaURL)
		d.left = cell.Resource
		d.attributes(into.Resource.Attributes(), attributes)
	case level == request.ScopeLevel:
		into.AppendResourceScope(cell.ScopeSchemaURL)
		into.Scope.SetName(b.clone("scope_name"))
		into.Scope.SetVersion(b.clone("scope_version"))
		d.left = cell.Scope
		d.attributes(into.Scope.Attributes(), attributes)
	default:
		b.appendMetric(into)
		d.left = cell.MetadataTypes
		d.object(into.Metric.Metadata(), cell.Metadata)
	}
	return d.err
}

func (b *Rebuilder) appendMetric(into *request.Record) {
	into.Instrument = rows.InstrumentNamed(b.view("instrument"))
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

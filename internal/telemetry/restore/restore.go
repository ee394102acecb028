// Package restore turns rows of the otel schema back into the OTLP records that
// they came from. docs/reference/formats.md gives the format of the columns that make it exact.
package restore

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// ErrNotRestorable means that a table or row was not written with the otel schema.
var ErrNotRestorable = errors.New("only rows of the otel schema can be rebuilt as OTLP; " +
	"the other schemas and mappings drop types and levels")

// Rebuilder collects rows into a request for each signal. Rows of one resource, scope or metric share it.
type Rebuilder struct {
	Collected

	columns map[string]arrow.Array
	row     int
	entries []Attribute // the row's attributes
	key     key

	requests   map[request.Signal]*group
	scopeCells map[string]*scopeCell
	hidden     map[string][]rows.Hidden
}

// Collected measures what was added since the last Take. The bytes are estimates.
type Collected struct {
	Records int
	// Bytes counts the records and the ordinary resources, scopes and metrics.
	Bytes int
	// LargeBytes counts the resources, scopes and metrics that are costly to repeat. Largest is the largest's size.
	LargeBytes, Largest int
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
		if root := b.requests[signal]; root != nil {
			requests = append(requests, root.at.Request)
		}
	}
	b.Collected = Collected{}
	b.key = key{numbers: map[string]int{}}
	b.requests = map[request.Signal]*group{}
	b.scopeCells = map[string]*scopeCell{}
	b.hidden = map[string][]rows.Hidden{}
	return requests
}

// Use sets the batch whose rows Add takes.
func (b *Rebuilder) Use(batch arrow.RecordBatch) {
	b.LetGo()
	for i, column := range batch.Columns() {
		if name, ok := strings.CutPrefix(batch.ColumnName(i), "otel_"); ok || name == rows.SignalColumn {
			b.columns[name] = column
		}
	}
}

// LetGo drops all references to the batch that was given to Use.
func (b *Rebuilder) LetGo() {
	b.key.seen.Forget()
	clear(b.columns)
	clear(b.entries[:cap(b.entries)])
}

// view returns a cell that shares the batch's memory.
func (b *Rebuilder) view(name string) string { return vector.Text(b.columns[name], b.row) }

// clone returns a cell that can be kept.
func (b *Rebuilder) clone(name string) string { return strings.Clone(b.view(name)) }

// text is clone for a record's own cell, which counts towards Bytes.
func (b *Rebuilder) text(name string) string {
	text := b.clone(name)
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

// signalOfRow goes by the cells, not by the signal column, since a table may have changed its signals.
func (b *Rebuilder) signalOfRow() (request.Signal, error) {
	for signal, s := range signals {
		if b.has(s.mark) && b.view("restore_scope") != "" {
			return request.Signal(signal), nil
		}
	}
	return 0, ErrNotRestorable
}

// recordOverhead stands for the times, ids and numbers of a record.
const recordOverhead = 100

// Add rebuilds a row of the batch.
func (b *Rebuilder) Add(row int) error {
	b.row = row
	signal, err := b.signalOfRow()
	if err != nil {
		return err
	}
	cell, levels, err := b.readLevels(signal)
	if err != nil {
		return err
	}
	into, err := b.place(signal, cell, levels)
	if err != nil {
		return err
	}
	types, whole, _ := b.restoreParts()
	b.Records++
	b.Bytes += recordOverhead + len(whole) + sizeOf(levels.Record)
	if whole != "" {
		return appendWhole(into, whole)
	}
	types, dropped, _ := strings.Cut(types, "#")
	d := &decoder{left: types}
	if dropped != "" {
		_, err := fmt.Sscanf(dropped, "%d,%d,%d", &d.dropped.Attributes, &d.dropped.Events, &d.dropped.Links)
		d.fail(err)
	}
	into.AppendEmpty()
	d.attributes(into.Attributes, levels.Record)
	signals[signal].fill(b, into, d)
	if d.left != "" {
		d.fail(errors.New("a type has no value"))
	}
	return d.err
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
		return errMismatch
	}
	into.AppendCopy(from)
	return nil
}

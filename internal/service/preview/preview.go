// Package preview shows the rows that a payload would give, and stores nothing.
// `lakehouse test` reads a file as an import does, and the status page a body as the OTLP receiver does.
package preview

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/otlpfile"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Row is a row that a table would store.
type Row struct {
	Table string          `json:"table"`
	Row   json.RawMessage `json:"row"`
}

// Test tries one payload on some tables.
type Test struct {
	Tables []ingest.Table
	// Stream is the one that the payload comes from. Without one, every table is shown, whatever streams it takes.
	Stream  request.Stream
	Decoder otlpfile.Decoder
	// MaxBytes, above zero, limits the payload after decompression.
	MaxBytes int
	// Show is given each row until it returns false. The rest are still converted, for their count and their problems.
	Show func(Row) bool
	// Report is told of each problem.
	Report func(table string, p rows.Problem)
	// OnlyImport, if set, is told by Run of the first message that the OTLP receiver would not read in the same way.
	OnlyImport func(line int, difference string)

	// Records and Rows count what has been met.
	Records, Rows int

	shownEnough bool
}

// LineError says where a payload stopped making sense.
type LineError struct {
	Line  int
	Cause error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Cause) }

// ErrTooLarge refuses a payload past MaxBytes.
var ErrTooLarge = errors.New("the payload is too large")

// Run reads a payload in any form that import takes.
func (t *Test) Run(ctx context.Context, payload io.Reader) error {
	converters, tell := t.newConverters(), t.OnlyImport
	return t.eachRequest(ctx, payload, func(m otlpfile.Message, r *request.Request) {
		if tell != nil {
			if difference := atReceiver(m, r); difference != "" {
				tell(m.Line, difference)
				tell = nil
			}
		}
		t.add(ctx, converters, r)
	})
}

func (t *Test) eachRequest(
	ctx context.Context, payload io.Reader, visit func(otlpfile.Message, *request.Request),
) error {
	reader := otlpfile.NewReader(payload)
	defer reader.Close()
	for size := 0; ctx.Err() == nil; {
		m, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		size += max(len(m.Data), 1)
		if t.MaxBytes > 0 && size > t.MaxBytes {
			return ErrTooLarge
		}
		var r *request.Request
		if err == nil {
			r, err = t.Decoder.Decode(m)
		}
		if err != nil {
			return &LineError{m.LineOf(err), err}
		}
		visit(m, r)
	}
	return ctx.Err()
}

func (t *Test) newConverters() []*rows.Converter {
	converters := make([]*rows.Converter, len(t.Tables))
	for i, table := range t.Tables {
		converters[i] = rows.NewConverter(table.Layout, func(p rows.Problem) { t.Report(table.Name, p) })
	}
	return converters
}

// add gives a request to the converter of each table that takes it.
func (t *Test) add(ctx context.Context, converters []*rows.Converter, r *request.Request) {
	r.Envelope = request.NewEnvelope()
	r.Stream = t.Stream
	t.Records += r.Records()
	for i, table := range t.Tables {
		if r.Stream == (request.Stream{}) || table.Takes(r.Signal, r.Stream) {
			t.convert(ctx, table.Name, converters[i], r)
		}
	}
}

const rowMemory = 4 << 20

func (t *Test) convert(ctx context.Context, table string, converter *rows.Converter, r *request.Request) {
	for skip, done := 0, false; !done && ctx.Err() == nil; {
		converter.Reset()
		skip, done = converter.Append(r, skip, rowMemory)
		t.Rows += converter.Rows()
		batch := converter.Batch()
		names, values := make([]string, batch.NumCols()), make([]any, batch.NumCols())
		for row := 0; row < converter.Rows() && !t.shownEnough; row++ {
			for i, column := range batch.Columns() {
				names[i], values[i] = batch.ColumnName(i), vector.Value(column, row)
			}
			t.shownEnough = !t.Show(Row{table, render.Object(names, values)})
		}
	}
}

// WhyNoRows explains an empty result. It is empty if there were rows.
func (t *Test) WhyNoRows() string {
	switch {
	case t.Records == 0:
		return "The payload holds no records."
	case t.Rows == 0:
		return "The payload has records, but no table takes them. Check the tables' signals, streams and filters."
	}
	return ""
}

// EachProblemOnce returns a Report that words the first problem of each kind in each column.
func EachProblemOnce(tell func(text string)) func(table string, p rows.Problem) {
	named := map[[3]string]bool{}
	return func(table string, p rows.Problem) {
		if key := [3]string{table, p.Kind, p.Subject}; !named[key] {
			named[key] = true
			tell(fmt.Sprintf("table %s, %s: %v", table, p.Subject, p.Cause))
		}
	}
}

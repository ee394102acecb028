// Package search finds logs and traces without SQL, in a table of any schema.
//
// A query becomes a condition on records. Files are visited in order of their statistics' times,
// so a search for the newest records stops early. A file that cannot be opened is left out, and whether that matters
// is for the caller to say: see records.Table.Incomplete.
package search

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// Log is a log record. What it lacks is zero.
type Log struct {
	records.Place
	Service string
	// Level is as the source named it, or else the name of the severity.
	Level           string
	Severity        records.Severity
	Body            string
	TraceID, SpanID string
	Attributes      attribute.List
	// IsCut says that a text was longer than the query allows.
	IsCut bool
}

// size is at least the memory that a log takes. It counts a shared value for each log that has it.
func (l *Log) size() int {
	const fixed, perAttribute = 256, 32
	size := fixed + len(l.Service) + len(l.Level) + len(l.Body)
	for _, a := range l.Attributes {
		size += perAttribute + len(a.Key) + len(a.Value)
	}
	return size
}

func (l *Log) cutTo(longest int) {
	cut := func(text *string) {
		if len(*text) > longest {
			*text, l.IsCut = Shortened(*text, longest), true
		}
	}
	cut(&l.Body)
	for i := range l.Attributes {
		cut(&l.Attributes[i].Value)
	}
}

// Shortened returns a copy of a text that has no more than so many of its bytes, and an ellipsis for the rest.
func Shortened(text string, longest int) string {
	if len(text) <= longest {
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}

// logHeap has the oldest log first. It implements heap.Interface.
type logHeap []*Log

func (h logHeap) Len() int           { return len(h) }
func (h logHeap) Less(i, j int) bool { return h[i].Compare(h[j].Place) < 0 }
func (h logHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *logHeap) Push(log any)      { *h = append(*h, log.(*Log)) }

func (h *logHeap) Pop() any {
	last := len(*h) - 1
	log := (*h)[last]
	*h = slices.Delete(*h, last, last+1)
	return log
}

// logReader copies logs out of batches.
type logReader struct {
	times                                       records.Field[time.Time]
	severities                                  records.Field[records.Severity]
	attributes                                  records.Field[attribute.List]
	services, levels, bodies, traceIDs, spanIDs records.Field[string]
	longest                                     int // zero for no limit
}

func newLogReader(t records.Table, longest int) *logReader {
	return &logReader{
		times: t.Times(), severities: t.Severities(), attributes: t.Attributes(), services: t.Services(),
		levels: records.Texts(t.Column.Level), bodies: records.Texts(t.Column.Body),
		traceIDs: records.Texts(t.Column.TraceID), spanIDs: records.Texts(t.Column.SpanID), longest: longest,
	}
}

func (r *logReader) columns() []string {
	return slices.Concat(r.times.Columns, r.severities.Columns, r.attributes.Columns, r.services.Columns,
		r.levels.Columns, r.bodies.Columns, r.traceIDs.Columns, r.spanIDs.Columns, []string{table.RowID.Name})
}

// over returns a function that is valid until the next call.
func (r *logReader) over(batch arrow.RecordBatch) func(row int, at records.Place) *Log {
	service, severityOf, attributes := r.services.Over(batch), r.severities.Over(batch), r.attributes.Over(batch)
	level, body := r.levels.Over(batch), r.bodies.Over(batch)
	traceID, spanID := r.traceIDs.Over(batch), r.spanIDs.Over(batch)
	return func(row int, at records.Place) *Log {
		severity := severityOf(row)
		log := &Log{
			Place: at, Service: service(row), Level: cmp.Or(level(row), severity.String()), Severity: severity,
			Body: body(row), TraceID: traceID(row), SpanID: spanID(row), Attributes: attributes(row),
		}
		if r.longest > 0 {
			log.cutTo(r.longest)
		}
		return log
	}
}

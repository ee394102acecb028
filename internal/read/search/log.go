package search

import (
	"cmp"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// Log is a log record. What it lacks is zero.
type Log struct {
	Place
	Service string
	// Level is as the source named it, or else the name of the severity.
	Level           string
	Severity        Severity
	Body            string
	TraceID, SpanID string
	Attributes      Attributes
}

// Place orders logs by time, and those of the same time as they were written.
type Place struct {
	Time time.Time
	file int
	row  int64
}

// Compare is negative if a comes first.
func (a Place) Compare(b Place) int {
	return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.file, b.file), cmp.Compare(a.row, b.row))
}

// Of returns the place of a row of the batch that begins at a.
func (a Place) Of(row int32, t time.Time) Place { return Place{t, a.file, a.row + int64(row)} }

// PlacedVisit is a table.Visit that is also told where its batch begins.
type PlacedVisit func(batch arrow.RecordBatch, live []int32, start Place) error

// in returns what receives the batches of one part.
func (visit PlacedVisit) in(p part) table.Visit {
	start := Place{file: p.number}
	return func(batch arrow.RecordBatch, live []int32) error {
		err := visit(batch, live, start)
		start.row += batch.NumRows()
		return err
	}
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
	*columns
	services                          services
	severities                        severities
	merged                            AttributeReader
	levels, bodies, traceIDs, spanIDs texts
}

func newLogReader(c *columns) *logReader {
	return &logReader{columns: c, services: services{columns: c}, severities: severities{columns: c}}
}

func (r *logReader) reads() []string {
	own := []string{r.service, r.level, r.severity, r.body, r.traceID, r.spanID}
	return slices.Concat(own, r.attributes, r.forTime())
}

// over returns a function that is valid until the next call.
func (r *logReader) over(batch arrow.RecordBatch) func(row int, at Place) *Log {
	service, severity := r.services.over(batch), r.severities.over(batch)
	level, body := r.levels.over(vector.Named(batch, r.level)), r.bodies.over(vector.Named(batch, r.body))
	traceID, spanID := r.traceIDs.over(vector.Named(batch, r.traceID)), r.spanIDs.over(vector.Named(batch, r.spanID))
	attributes := r.merged.Over(batch, r.attributes)
	return func(row int, at Place) *Log {
		return &Log{
			Place: at, Service: service(row), Level: cmp.Or(level(row), severity(row).String()),
			Severity: severity(row), Body: body(row), TraceID: traceID(row), SpanID: spanID(row),
			Attributes: attributes(row),
		}
	}
}

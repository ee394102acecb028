package search

import (
	"cmp"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// Log is a log record. What it lacks is zero.
type Log struct {
	place
	Service string
	// Level is as the source named it, or else the name of the severity.
	Level           string
	Severity        Severity
	Body            string
	TraceID, SpanID string
	Attributes      Attributes
}

// place orders logs by time, and those of the same time as they were written.
type place struct {
	Time time.Time
	file int
	row  int64
}

func (a place) compare(b place) int {
	return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.file, b.file), cmp.Compare(a.row, b.row))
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
func (h logHeap) Less(i, j int) bool { return h[i].compare(h[j].place) < 0 }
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
func (r *logReader) over(batch arrow.RecordBatch) func(row int, at place) *Log {
	service, severity := r.services.over(batch), r.severities.over(batch)
	level, body := r.levels.over(vector.Named(batch, r.level)), r.bodies.over(vector.Named(batch, r.body))
	traceID, spanID := r.traceIDs.over(vector.Named(batch, r.traceID)), r.spanIDs.over(vector.Named(batch, r.spanID))
	attributes := r.merged.Over(batch, r.attributes)
	return func(row int, at place) *Log {
		return &Log{
			place: at, Service: service(row), Level: cmp.Or(level(row), severity(row).String()),
			Severity: severity(row), Body: body(row), TraceID: traceID(row), SpanID: spanID(row),
			Attributes: attributes(row),
		}
	}
}

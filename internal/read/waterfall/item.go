package waterfall

import (
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// Item is a span, or a log.
type Item struct {
	IsSpan         bool
	Start, End     time.Time
	SpanID, Parent string
	Service        string
	Text           string // a span's name, or a log's body
	Status         string // a span's status, or a log's severity
	Message        string
	Events         []records.Event
	Attributes     attribute.List // only if the Query asks for them
	Depth          int            // set by Arrange
}

// Duration is how long a span took; zero for a log, or a span with no end.
func (item Item) Duration() time.Duration {
	if item.Start.IsZero() {
		return 0
	}
	return max(item.End.Sub(item.Start), 0)
}

// size is about the memory that it takes.
func (item Item) size() int {
	const fixed, perAttribute = 512, 32
	size, lists := fixed+len(item.Text)+len(item.Message), []attribute.List{item.Attributes}
	for _, event := range item.Events {
		lists = append(lists, event.Attributes)
	}
	for _, a := range slices.Concat(lists...) {
		size += perAttribute + len(a.Key) + len(a.Value)
	}
	return size
}

package waterfall

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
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
	Events         []Event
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

// Event is something that happened during a span.
type Event struct {
	Time       time.Time // zero if it gives none
	Name       string
	Attributes attribute.List
}

// storedEvent is the JSON of an event. The keboola schema has a Timestamp, and the others TimeUnixNano.
type storedEvent struct {
	Name, TimeUnixNano string
	Timestamp          time.Time
	Attributes         json.RawMessage
}

// eventsAt reads a cell that is a list of JSON objects, or one JSON array. It leaves out what is neither.
func eventsAt(column arrow.Array, row int) (events []Event) {
	var objects []json.RawMessage
	switch cell := vector.Value(column, row).(type) {
	case string:
		_ = json.Unmarshal([]byte(cell), &objects)
	case []any:
		for _, element := range cell {
			text, _ := element.(string)
			objects = append(objects, json.RawMessage(text))
		}
	}
	for _, object := range objects {
		var stored storedEvent
		if json.Unmarshal(object, &stored) != nil {
			continue
		}
		if nanos, err := strconv.ParseInt(stored.TimeUnixNano, 10, 64); err == nil && nanos > 0 {
			stored.Timestamp = time.Unix(0, nanos)
		}
		at := stored.Timestamp.UTC().Truncate(time.Microsecond)
		events = append(events, Event{at, stored.Name, attribute.Parse(stored.Attributes)})
	}
	return events
}

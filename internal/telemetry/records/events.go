package records

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
)

// Event is something that happened during a span.
type Event struct {
	Time       time.Time // to the microsecond; zero if it gives none
	Name       string
	Attributes attribute.List
}

// storedEvent is the JSON of an event. The keboola schema has a Timestamp, and the others TimeUnixNano.
type storedEvent struct {
	Name, TimeUnixNano string
	Timestamp          time.Time
	Attributes         json.RawMessage
}

// ParseEvent reads the JSON of one.
func ParseEvent(object []byte) (_ Event, isValid bool) {
	var stored storedEvent
	if json.Unmarshal(object, &stored) != nil {
		return Event{}, false
	}
	if nanos, err := strconv.ParseInt(stored.TimeUnixNano, 10, 64); err == nil && nanos > 0 {
		stored.Timestamp = time.Unix(0, nanos)
	}
	at := stored.Timestamp.UTC().Truncate(time.Microsecond)
	return Event{at, stored.Name, attribute.Parse(stored.Attributes)}, true
}

// Events reads those of a span, and leaves out any that is damaged.
func (t Table) Events() Field[[]Event] {
	return Field[[]Event]{[]string{t.Column.Events}, func(batch arrow.RecordBatch) func(int) []Event {
		column := vector.Named(batch, t.Column.Events)
		return func(row int) (events []Event) {
			for _, object := range objectsIn(vector.Value(column, row)) {
				if event, isValid := ParseEvent(object); isValid {
					events = append(events, event)
				}
			}
			return events
		}
	}}
}

// objectsIn takes a cell that is a list of JSON objects, or one JSON array.
func objectsIn(cell any) (objects []json.RawMessage) {
	switch cell := cell.(type) {
	case string:
		_ = json.Unmarshal([]byte(cell), &objects)
	case []any:
		for _, element := range cell {
			text, _ := element.(string)
			objects = append(objects, json.RawMessage(text))
		}
	}
	return objects
}

package jaeger

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
)

// madeTag is a tag that the translator makes of a span's own field.
type madeTag struct {
	column string
	// value turns the column's cell into the tag's value, or into "" if the span does not get the tag.
	value func(cell string) string
}

var madeTags = map[string]madeTag{
	"error":                   {statusColumn, spelled(map[string]string{"Error": "true"})},
	"otel.status_code":        {statusColumn, spelled(map[string]string{"Error": "ERROR", "Ok": "OK"})},
	"otel.status_description": {"otel_status_message", asItIs},
	"otel.scope.name":         {"otel_scope_name", asItIs},
	"otel.scope.version":      {"otel_scope_version", asItIs},
	"w3c.tracestate":          {"otel_trace_state", asItIs},
	"span.kind":               {kindColumn, strings.ToLower},
}

func asItIs(cell string) string { return cell }

func spelled(values map[string]string) func(string) string {
	return func(cell string) string { return values[cell] }
}

// statusKeys are the old and the new name of one attribute. The translator shows both under the new one.
var statusKeys = []string{"http.status_code", "http.response.status_code"}

const eventsColumn, statusColumn = "otel_events", "otel_status_code"

// hasTag is true of a span that Jaeger's model gives a tag: its own, its process's, or a field of one of its logs.
// It reads the columns, since translating every span would take ten times as long.
func hasTag(key, value string) search.Test {
	if key == "error" && value == "false" { // A span that has not failed gets no such tag.
		return not(hasTag(key, "true"))
	}
	t := &tagTest{keys: []string{key}, value: value, made: madeTags[key], rebuilder: restore.NewRebuilder()}
	if slices.Contains(statusKeys, key) {
		t.keys = statusKeys
	}
	return search.Test{Reads: append([]string{t.made.column, eventsColumn}, restore.LevelColumns...), Over: t.over}
}

func not(test search.Test) search.Test {
	return search.Test{Reads: test.Reads, Over: func(batch arrow.RecordBatch) func(int) bool {
		holds := test.Over(batch)
		return func(row int) bool { return !holds(row) }
	}}
}

type tagTest struct {
	keys      []string
	value     string
	made      madeTag
	rebuilder *restore.Rebuilder
	events    vector.Memo[bool]
}

func (t *tagTest) over(batch arrow.RecordBatch) func(row int) bool {
	t.rebuilder.Take() // This empties its caches.
	t.rebuilder.Use(batch)
	cells, events := vector.Named(batch, t.made.column), vector.Named(batch, eventsColumn).(*array.List)
	eventHasIt := t.events.Over(events.ListValues(), t.isInEvent)
	return func(row int) bool {
		if cells != nil && t.value != "" && t.made.value(vector.Text(cells, row)) == t.value {
			return true
		}
		for i, end := events.ValueOffsets(row); i < end; i++ {
			if eventHasIt(int(i)) {
				return true
			}
		}
		levels, err := t.rebuilder.Levels(request.Traces, row)
		if err != nil {
			return true // The error is reported when the span is rebuilt.
		}
		return slices.ContainsFunc(levels.Record, t.is) || slices.ContainsFunc(levels.Resource, t.is)
	}
}

func (t *tagTest) is(a restore.Attribute) bool {
	return a.Text == t.value && slices.Contains(t.keys, a.Key)
}

func (t *tagTest) isInEvent(text string) bool {
	var event struct {
		Name       string
		Attributes json.RawMessage
	}
	_ = json.Unmarshal([]byte(text), &event) // A damaged event has no fields.
	fields := search.ParseAttributes(string(event.Attributes))
	fields = append(fields, search.Attribute{Key: "event", Value: event.Name})
	return slices.ContainsFunc(fields, func(a search.Attribute) bool {
		return t.is(restore.Attribute{Key: a.Key, Text: a.Value})
	})
}

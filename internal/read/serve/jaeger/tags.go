package jaeger

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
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
	"error":                   {statusColumn, spelled(map[string]string{records.FailedStatus: "true"})},
	"otel.status_code":        {statusColumn, spelled(map[string]string{records.FailedStatus: "ERROR", "Ok": "OK"})},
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
func hasTag(schema *arrow.Schema, key, value string) expr.Expr {
	if key == "error" && value == "false" { // A span that has not failed gets no such tag.
		return expr.Not(hasTag(schema, key, "true"))
	}
	t := tagTest{keys: []string{key}, value: value, rebuilder: restore.NewRebuilder()}
	if slices.Contains(statusKeys, key) {
		t.keys = statusKeys
	}
	places := []expr.Expr{expr.SomeItem(eventsColumn, t.isInEvent), expr.Rows(restore.LevelColumns, t.overAttributes)}
	if made, isMade := madeTags[key]; isMade && value != "" {
		gives := func(cell string) bool { return made.value(cell) == value }
		return expr.Or(slices.Insert(places, 0, expr.Text(made.column, gives))...)
	}
	// Only these are tested. A promoted column of numbers, say, would let every row pass.
	columns := attribute.Columns(table.Only(schema, append(slices.Clone(restore.LevelColumns), eventsColumn)...))
	var mayBe []expr.Expr
	for _, key := range t.keys {
		mayBe = append(mayBe, attribute.MayHave(columns, key, value))
	}
	return expr.And(expr.Or(mayBe...), expr.Or(places...))
}

type tagTest struct {
	keys      []string
	value     string
	rebuilder *restore.Rebuilder
}

func (t tagTest) overAttributes(batch arrow.RecordBatch) expr.RowTest {
	t.rebuilder.Take() // This empties its caches.
	t.rebuilder.Use(batch)
	isIt := func(a restore.Attribute) bool { return t.is(a.Key, a.Text) }
	return func(row int) bool {
		levels, err := t.rebuilder.Levels(request.Traces, row)
		// An error is reported when the span is rebuilt.
		return err != nil || slices.ContainsFunc(levels.Record, isIt) || slices.ContainsFunc(levels.Resource, isIt)
	}
}

func (t tagTest) is(key, value string) bool { return value == t.value && slices.Contains(t.keys, key) }

func (t tagTest) isInEvent(text string) bool {
	event, _ := records.ParseEvent([]byte(text)) // A damaged event has no fields.
	isIt := func(p attribute.Pair) bool { return t.is(p.Key, p.Value) }
	return t.is("event", event.Name) || slices.ContainsFunc(event.Attributes, isIt)
}

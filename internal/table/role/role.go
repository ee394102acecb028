// Package role says what a column is for, so that no reader has to guess it from the name.
//
// A role is declared with its column, and rides in the Arrow field's metadata. A Delta table
// stores it in the column's metadata, and an archive in a note in each file's footer.
package role

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/index"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// Role is what a column is for. The values are stored.
type Role string

// Key is the name under which a field's metadata holds its role.
const Key = vector.RoleKey

// The roles of times. Such a column is a timestamp, a date, or a long of Unix nanoseconds.
const (
	EventTime    Role = "event_time"    // when the event happened, as well as that is known
	EventDate    Role = "event_date"    // the UTC date of that
	RecordTime   Role = "record_time"   // the time that the record itself gives, if any
	SpanStart    Role = "span_start"    // counts only in rows with a SpanMark, since metrics share the column
	SpanEnd      Role = "span_end"      // when a span ended
	ObservedTime Role = "observed_time" // when a log was observed
	IngestTime   Role = "ingest_time"   // when the request was accepted
	OtherTime    Role = "other_time"    // fit for sorting and showing, but not known to be the event's
)

// The other roles.
const (
	Signal        Role = "signal"
	Service       Role = "service"
	Resource      Role = "resource"
	Attributes    Role = "attributes"
	MetricName    Role = "metric_name"
	Series        Role = "series" // a long that is the same in all points of a series
	TraceID       Role = "trace_id"
	SpanID        Role = "span_id"
	ParentSpanID  Role = "parent_span_id"
	SpanMark      Role = "span_mark" // has a value in every span's row, and in no other
	SpanName      Role = "span_name"
	Body          Role = "body"
	Status        Role = "status" // a span's status code, or a log's severity text
	StatusMessage Role = "status_message"
	Bulky         Role = "bulky" // long text on which nobody filters
)

// ResourceBits is how many of the first bits of a Series depend only on the resource.
const ResourceBits = 10

// Of returns a field's role, or "".
func Of(field arrow.Field) Role {
	value, _ := field.Metadata.GetValue(Key)
	return Role(value)
}

// Assign returns the field with a role. The empty role changes nothing.
func Assign(field arrow.Field, r Role) arrow.Field { return withMetadata(field, Key, string(r)) }

// Columns returns the names of the columns that have the first role, then the second, and so on.
func Columns(schema *arrow.Schema, roles ...Role) []string {
	var names []string
	fields := schema.Fields()
	for _, r := range roles {
		for _, field := range fields {
			if Of(field) == r {
				names = append(names, field.Name)
			}
		}
	}
	return names
}

// Has reports whether some column has one of the roles.
func Has(schema *arrow.Schema, roles ...Role) bool { return len(Columns(schema, roles...)) > 0 }

// SortKey returns the columns by which a file is sorted. It puts one metric series
// together, and otherwise one service, in order of time.
func SortKey(schema *arrow.Schema) []string {
	if IsBySeries(schema) {
		return Columns(schema, Series, EventTime)
	}
	roles := []Role{Signal, MetricName}
	if Has(schema, MetricName) && !Has(schema, Signal) {
		roles = append(roles, Resource, Attributes)
	}
	return Columns(schema, append(roles, Service, EventTime, RecordTime, SpanStart, OtherTime)...)
}

// IsBySeries reports whether a table holds only metrics, and has the ids of their series.
// Its sorted files then have an index of series.
func IsBySeries(schema *arrow.Schema) bool {
	return Has(schema, Series) && Has(schema, MetricName) && Has(schema, EventTime) && !Has(schema, Signal)
}

// LookedUp returns the columns in which single values are looked for, and which get Bloom filters.
func LookedUp(schema *arrow.Schema) []string { return Columns(schema, TraceID) }

// Searched returns the columns in which logs and spans are searched for words. Only a table of those has any.
// It leaves out the ids that every row has its own of, and the few values that statistics tell as well.
func Searched(schema *arrow.Schema) (columns index.Columns) {
	if !Has(schema, Body, TraceID) {
		return columns
	}
	for _, field := range schema.Fields() {
		switch r := Of(field); {
		case !index.CanCover(field.Type):
		case slices.Contains([]Role{SpanID, ParentSpanID, Signal, Service, SpanMark, Status}, r):
		case r == Body, r == TraceID, field.Type.ID() == arrow.MAP:
			columns.Main = append(columns.Main, field.Name)
		default:
			columns.Other = append(columns.Other, field.Name)
		}
	}
	return columns
}

// Unbounded returns the columns whose least and greatest values are not worth keeping.
func Unbounded(schema *arrow.Schema) []string { return Columns(schema, Body, Bulky) }

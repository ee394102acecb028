// Package attribute finds the attributes in stored rows, whatever the table's schema, and fills promoted
// columns from them. An attribute's value is its text, as docs/reference/formats.md spells it.
package attribute

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Form is the way in which a column holds attributes.
type Form int

// The forms.
const (
	Map    Form = iota // keys and texts
	Object             // a JSON object
	Single             // the value of one attribute, in the column's type
	// Nested is JSON with objects of attributes inside: events, links, exemplars or a whole record.
	// The column may also be a list of such texts.
	Nested
	Hidden // the end of otel_restore, with the outer attributes whose keys an inner level has too
)

// Column is a column that holds attributes.
type Column struct {
	arrow.Field
	Form Form
	// Key is that of a Single column's attribute.
	Key string
	// Guessed says that the table does not store the Key, which is only the column's name.
	Guessed bool
	// Own says that the column has all of the record's own attributes, and Resource all of its resource's.
	Own, Resource bool
}

// Columns returns those of a table's columns that hold attributes. The resource's come first.
func Columns(schema *arrow.Schema) []Column {
	var outer, inner []Column
	isPinot := schema.HasField("parent_tid") || schema.HasField("severityNumber") || schema.HasField("labels")
	isPinot = isPinot && schema.HasField("service.name")
	for _, field := range schema.Fields() {
		c, holds := describe(field, isPinot)
		switch {
		case holds && c.Resource && !c.Own:
			outer = append(outer, c)
		case holds:
			inner = append(inner, c)
		}
	}
	return append(outer, inner...)
}

// Merged returns the columns in which ingest looks for a promoted attribute. Of two values, the later wins.
func Merged(schema *arrow.Schema) []Column {
	return slices.DeleteFunc(Columns(schema), func(c Column) bool { return c.Form == Nested || !c.Own && !c.Resource })
}

// Names returns the columns' names.
func Names(columns []Column) (names []string) {
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return names
}

func describe(field arrow.Field, isPinot bool) (c Column, holds bool) {
	if key := rows.PromotedAttribute(field); key != "" {
		return Column{Field: field, Form: Single, Key: key}, true
	}
	if steps, isMapped := rows.MappedPath(field); isMapped {
		return describeMapped(field, steps)
	}
	c = Column{Field: field, Form: Object}
	isText, isTexts := field.Type.ID() == arrow.STRING, arrow.TypeEqual(field.Type, vector.ListOf(vector.String))
	switch purpose := role.Of(field); {
	case purpose == role.Attributes && arrow.TypeEqual(field.Type, vector.StringMap):
		c.Form, c.Own, c.Resource = Map, true, true
	case isText && (purpose == role.Attributes || isPinot && field.Name == "context"):
		c.Own = true
	case isText && (purpose == role.Resource || isPinot && field.Name == "resourceAttributes"):
		c.Resource = true
	case (isText || isTexts) && slices.Contains(nestedColumns, field.Name):
		c.Form = Nested
	case isText && field.Name == rows.RestoreColumn:
		c.Form = Hidden
	case isPinot && isPromotedInPinot(field):
		_, isBuiltIn := pinotColumn(field.Name)
		c.Form, c.Key, c.Guessed = Single, field.Name, !isBuiltIn
	default:
		return c, false
	}
	return c, true
}

// A metric's metadata is in otel_restore_scope.
var nestedColumns = []string{"otel_events", "otel_links", "otel_exemplars", "events", "links", rows.RestoreScopeColumn}

// isPromotedInPinot is for the tables of the first release, which store no origins.
// There, a column that the schema does not explain is by default named exactly as its attribute.
func isPromotedInPinot(field arrow.Field) bool {
	if c, isBuiltIn := pinotColumn(field.Name); isBuiltIn {
		return c.Attribute != ""
	}
	return !arrow.IsNested(field.Type.ID()) &&
		!slices.Contains([]string{rows.SignalColumn, hive.OrgColumn, hive.DateColumn}, field.Name)
}

func pinotColumn(name string) (_ rows.Column, found bool) {
	pinot, _ := rows.SchemaNamed("pinot")
	for _, signal := range request.Signals {
		for _, c := range pinot.Columns(signal, nil) {
			if strings.EqualFold(c.Name, name) {
				return c, true
			}
		}
	}
	return rows.Column{}, false
}

// describeMapped goes by the column's path into the flattened record.
func describeMapped(field arrow.Field, steps []any) (c Column, holds bool) {
	c = Column{Field: field, Form: Nested}
	isText := field.Type.ID() == arrow.STRING
	if len(steps) == 0 {
		c.Own, c.Resource = true, true
		return c, isText
	}
	inside := steps[1:] // the steps into an object of attributes
	switch first := steps[0]; {
	case first == "attributes", first == "resource":
	case first != "events" && first != "links":
		return c, false
	case len(steps) <= 2:
		return c, isText
	case steps[2] == "attributes":
		inside = steps[3:]
	default:
		return c, false
	}
	if len(inside) == 0 {
		c.Form, c.Own, c.Resource = Object, steps[0] == "attributes", steps[0] == "resource"
		return c, isText
	}
	c.Form = Single
	c.Key, holds = inside[0].(string)
	return c, holds && len(inside) == 1
}

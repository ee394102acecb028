package table

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// Style says which readers a table's new files must suit. It is stored with the table, and holds for all writers.
type Style struct {
	// PlainStrings does without datafile.Options.DeltaLengths.
	PlainStrings bool
	// Iceberg suits every engine that reads an Iceberg mirror. The files have field ids, their
	// partition columns, plain strings, and bounds on the body.
	Iceberg bool
}

// The table properties that hold a Style. Each is "true" if it is set.
const (
	plainStringsProperty = "lakehouse.plainStrings"
	icebergProperty      = "lakehouse.iceberg"
)

// StyleOf returns the style that a table has stored.
func StyleOf(m delta.Metadata) Style {
	isSet := func(property string) bool { return strings.EqualFold(m.Configuration[property], "true") }
	return Style{PlainStrings: isSet(plainStringsProperty), Iceberg: isSet(icebergProperty)}
}

// And returns the style that suits the readers of both.
func (s Style) And(other Style) Style {
	return Style{PlainStrings: s.PlainStrings || other.PlainStrings, Iceberg: s.Iceberg || other.Iceberg}
}

// StoredIn returns the metadata with the style's properties, or nil if it has them.
func (s Style) StoredIn(m delta.Metadata) *delta.Metadata {
	if stored := StyleOf(m); stored.And(s) == stored {
		return nil
	}
	if s.PlainStrings {
		m = m.WithProperty(plainStringsProperty, "true")
	}
	if s.Iceberg {
		m = m.WithProperty(icebergProperty, "true")
	}
	return &m
}

// ColumnsInFiles returns those of a table's columns that its new files hold.
func (s Style) ColumnsInFiles(schema *arrow.Schema, partitions []string) *arrow.Schema {
	if !s.Iceberg {
		return Without(schema, partitions...)
	}
	numbered, err := WithFieldIDs(schema)
	if err != nil {
		return schema // No ids are better than one that two columns share. The mirror reports it.
	}
	return numbered
}

// FileOptions says how a file of these columns is written.
func (s Style) FileOptions(columns *arrow.Schema) datafile.Options {
	options := datafile.Options{
		Bloom: role.LookedUp(columns), Unbounded: role.Unbounded(columns), DeltaLengths: s == Style{},
		Index: role.Searched(columns),
	}
	options.InlineIndex = role.Searched(Only(columns, options.Bloom...))
	if s.Iceberg {
		options.Unbounded = role.Columns(columns, role.Bulky)
	}
	return options
}

// LargeGroupRows is the size from which a row group is worth keeping as it is until its rows are sorted.
// Below it, each group's dictionaries and its part of the footer cost more than decoding it once does.
const LargeGroupRows = 1024

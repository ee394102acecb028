package table

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// This file turns partition values, a log's statistics and a footer's into the facts by which a scan prunes.

// MayMatch reports whether a file may have rows for which a filter holds. It makes no request.
func (s *Snapshot) MayMatch(f File, filter expr.Expr) bool {
	return expr.MayMatch(filter, s.factsOf(f))
}

func (s *Snapshot) factsOf(f File) expr.Facts {
	s, f = s.Locate(f)
	stats := sync.OnceValue(f.Stats) // A partition often decides, and parsing these takes far longer.
	return func(name string) expr.Column {
		field, known := s.field(name)
		switch {
		case !known:
			return expr.Column{}
		case slices.Contains(s.Partitions, name):
			return partitionFacts(field, f.Partition(name))
		}
		return f.trusted(loggedFacts(field, stats()))
	}
}

// GroupFacts returns what a file's partition and footer tell of a column in one of its row groups.
func (s *Snapshot) GroupFacts(f File, footer *datafile.Reader, group datafile.RowGroup, column string) expr.Column {
	field, known := s.field(column)
	switch {
	case !known:
		return expr.Column{}
	case slices.Contains(s.Partitions, column):
		return partitionFacts(field, f.Partition(column))
	}
	facts := footerFacts(footer.Stated(group, field), group.Rows)
	if _, isDouble := facts.Greatest.(float64); isDouble {
		return f.trusted(facts) // A footer's strings are true bounds, whoever wrote it.
	}
	return facts
}

func (s *Snapshot) field(name string) (arrow.Field, bool) {
	at := s.Schema.FieldIndices(name)
	if len(at) == 0 {
		return arrow.Field{}, false
	}
	return s.Schema.Field(at[0]), !arrow.IsNested(s.Schema.Field(at[0]).Type.ID())
}

func partitionFacts(field arrow.Field, text string) expr.Column {
	if text == "" {
		return expr.Column{OnlyNulls: true}
	}
	value := parseBound(field, text)
	if field.Type.ID() == arrow.TIMESTAMP {
		if at, err := delta.ParsePartitionTime(text); err == nil {
			value = at
		}
	}
	return expr.Column{Least: value, Greatest: value, NoNulls: true}
}

func loggedFacts(field arrow.Field, stats delta.Stats) (c expr.Column) {
	if nulls, counted := stats.NullCount[field.Name].(json.Number); counted {
		c.NoNulls = nulls == "0"
		c.OnlyNulls = stats.NumRecords != nil && nulls.String() == strconv.FormatInt(*stats.NumRecords, 10)
	}
	if field.Type.ID() == arrow.TIMESTAMP {
		if first, last, known := stats.TimeRange(field.Name); known && !isNaive(field) {
			c.Least, c.Greatest = first, last
		}
		return c
	}
	bound := func(stated any) any {
		switch stated := stated.(type) {
		case string:
			return parseBound(field, stated)
		case json.Number:
			return parseBound(field, stated.String())
		}
		return nil
	}
	c.Least, c.Greatest = bound(stats.MinValues[field.Name]), bound(stats.MaxValues[field.Name])
	return c
}

// isNaive reports a timestamp with no zone, whose statistics engines spell in different ways.
func isNaive(field arrow.Field) bool { return field.Type.(*arrow.TimestampType).TimeZone == "" }

// parseBound returns nil for a type by which no scan prunes, and for text that is not of the type.
func parseBound(field arrow.Field, text string) (value any) {
	var err error
	switch field.Type.ID() {
	case arrow.STRING:
		value = text
	case arrow.INT8, arrow.INT16, arrow.INT32, arrow.INT64:
		value, err = strconv.ParseInt(text, 10, 64)
	case arrow.FLOAT64:
		value, err = strconv.ParseFloat(text, 64)
	case arrow.DATE32:
		value, err = time.Parse(time.DateOnly, text)
	}
	if err != nil {
		return nil
	}
	return value
}

// trusted widens the upper bound of a file that another engine wrote. Such an engine
// may cut a string short, and may pass over NaN, which SQL sorts above every number.
func (f File) trusted(c expr.Column) expr.Column {
	if f.IngestDay != NoDay {
		return c
	}
	switch greatest := c.Greatest.(type) {
	case float64:
		c.Greatest = nil
	case string:
		c.Greatest = strings.TrimRight(greatest, "\uFFFD\x7f") + "\xff" // No UTF-8 text has that byte.
	}
	return c
}

func footerFacts(stated datafile.ColumnStats, rows int64) expr.Column {
	bound := func(value any) any {
		n, isInt := value.(int64)
		timestamp, isTimestamp := stated.Type.(*arrow.TimestampType)
		switch {
		case isInt && isTimestamp:
			return arrow.Timestamp(n).ToTime(timestamp.Unit)
		case isInt && stated.Type.ID() == arrow.DATE32:
			return vector.Day(n).Start()
		}
		return value
	}
	least, greatest := stated.Bounds()
	return expr.Column{
		Least: bound(least), Greatest: bound(greatest), NoNulls: stated.Nulls == 0, OnlyNulls: stated.Nulls == rows,
	}
}

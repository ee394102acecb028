package query

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/prune"
)

// DuckDB's C API tells a table function nothing of the filters above it. Its optimised plan does: there,
// views and macros are expanded, constants are computed, and each filter has moved as near its table as it may.
// This file reads that plan, as json_serialize_plan gives it. What it does not know, it takes to hold for every row.

type operator struct {
	Type        string
	Children    []operator
	Expressions []expression
	// A filter passes on only these of its input's columns, or all if there are none.
	ProjectionMap []int `json:"projection_map"`

	// These describe a call of a table function.
	Function   qualifiedName `json:"qname"`
	Parameters []constant
	Names      []string
	Columns    []struct{ Index uint64 } `json:"column_indexes"`
	// ProjectionIDs is to Columns what ProjectionMap is to a filter's input.
	ProjectionIDs []int `json:"projection_ids"`
}

type qualifiedName struct{ Path []string }

// isBuiltIn reports whether it names this function of DuckDB's own.
func (n qualifiedName) isBuiltIn(name string) bool {
	return slices.Equal(n.Path, []string{"system", "main", name})
}

type sqlType struct{ ID string }

type expression struct {
	Type       string
	ReturnType sqlType `json:"return_type"`
	Children   []expression
	Function   qualifiedName `json:"qname"`
	Index      int           // of a column
	Value      constant      // of a constant
	Details    struct {
		LowerInclusive bool `json:"lower_inclusive"`
		UpperInclusive bool `json:"upper_inclusive"`
	} `json:"function_data"`
}

type constant struct {
	Type  sqlType
	Value json.RawMessage
}

// planReader collects, for each table, a filter that holds for every row that the plan may use.
type planReader struct {
	// utc says that a cast between dates and times keeps the moment that we would give them.
	utc     bool
	filters map[string][]prune.Filter // one for each scan of the table
}

// filtersOf reports whether DuckDB has given the plan.
func filtersOf(serialized string, utc bool) (_ map[string]prune.Filter, isPlanned bool) {
	var parsed struct{ Plans []operator }
	if json.Unmarshal([]byte(serialized), &parsed) != nil || len(parsed.Plans) == 0 {
		return nil, false
	}
	r := planReader{utc: utc, filters: map[string][]prune.Filter{}}
	for _, plan := range parsed.Plans {
		r.visit(plan)
	}
	filters := map[string]prune.Filter{}
	for name, ofScans := range r.filters {
		if filter := prune.Or(ofScans...); filter != nil {
			filters[name] = filter
		}
	}
	return filters, true
}

func (r *planReader) visit(o operator) {
	if s, ok := r.filteredScan(o); ok {
		r.filters[s.table] = append(r.filters[s.table], s.filter)
		return
	}
	for _, child := range o.Children {
		r.visit(child)
	}
}

// filteredScan is a scan with the filters that stand right above it.
type filteredScan struct {
	table   string
	columns []string // the names of those that it passes on
	filter  prune.Filter
}

func (r *planReader) filteredScan(o operator) (s filteredScan, ok bool) {
	if o.Type == "LOGICAL_FILTER" && len(o.Children) == 1 {
		s, ok = r.filteredScan(o.Children[0])
		for _, condition := range o.Expressions {
			s.filter = prune.And(s.filter, r.filter(condition, s.columns))
		}
		s.columns = pick(s.columns, o.ProjectionMap)
		return s, ok
	}
	if o.Type != "LOGICAL_GET" || !o.Function.isBuiltIn(standIn) || len(o.Parameters) == 0 {
		return s, false
	}
	mark, _ := o.Parameters[0].value().(string)
	if s.table, ok = strings.CutPrefix(mark, standInMark); !ok {
		return s, false
	}
	for _, column := range o.Columns {
		s.columns = append(s.columns, at(o.Names, int(column.Index)))
	}
	s.columns = pick(s.columns, o.ProjectionIDs)
	return s, true
}

func pick(names []string, places []int) []string {
	if len(places) == 0 {
		return names
	}
	picked := make([]string, len(places))
	for i, place := range places {
		picked[i] = at(names, place)
	}
	return picked
}

// at returns "", which names no column, for a place that is not there.
func at(names []string, place int) string {
	if place < 0 || place >= len(names) {
		return ""
	}
	return names[place]
}

// comparisons gives each comparison, and the one that holds when its sides change places.
var comparisons = map[string]struct{ op, flipped prune.Op }{
	"COMPARE_EQUAL":                {prune.Equal, prune.Equal},
	"COMPARE_NOTEQUAL":             {prune.NotEqual, prune.NotEqual},
	"COMPARE_LESSTHAN":             {prune.Less, prune.Greater},
	"COMPARE_LESSTHANOREQUALTO":    {prune.LessOrEqual, prune.GreaterOrEqual},
	"COMPARE_GREATERTHAN":          {prune.Greater, prune.Less},
	"COMPARE_GREATERTHANOREQUALTO": {prune.GreaterOrEqual, prune.LessOrEqual},
}

func (r *planReader) filter(e expression, columns []string) prune.Filter {
	compare := func(left expression, op prune.Op, right expression) prune.Filter {
		return r.compare(left, op, right, columns)
	}
	in := e.Children
	var parts []prune.Filter
	switch c, isComparison := comparisons[e.Type]; {
	case isComparison && len(in) == 2:
		return prune.And(compare(in[0], c.op, in[1]), compare(in[1], c.flipped, in[0]))
	case e.Type == "COMPARE_BETWEEN" && len(in) == 3:
		return prune.And(
			compare(in[0], choose(e.Details.LowerInclusive, prune.GreaterOrEqual, prune.Greater), in[1]),
			compare(in[0], choose(e.Details.UpperInclusive, prune.LessOrEqual, prune.Less), in[2]))
	case e.Type == "COMPARE_IN" && len(in) > 1:
		for _, member := range in[1:] {
			parts = append(parts, compare(in[0], prune.Equal, member))
		}
		return prune.Or(parts...)
	case e.Type == "CONJUNCTION_AND", e.Type == "CONJUNCTION_OR" && len(in) > 0:
		for _, child := range in {
			parts = append(parts, r.filter(child, columns))
		}
		return choose(e.Type == "CONJUNCTION_AND", prune.And, prune.Or)(parts...)
	case e.Function.isBuiltIn("prefix") && len(in) == 2 && in[0].Type == "BOUND_REF": // as in LIKE 'a%'
		return startsWith(at(columns, in[0].Index), in[1])
	case e.Type == "OPERATOR_IS_NULL" && len(in) == 1 && in[0].Type == "BOUND_REF":
		return prune.IsNull(at(columns, in[0].Index))
	case e.Type == "OPERATOR_IS_NOT_NULL" && len(in) == 1 && in[0].Type == "BOUND_REF":
		return prune.NotNull(at(columns, in[0].Index))
	}
	return nil
}

func startsWith(column string, start expression) prune.Filter {
	text, isText := start.Value.value().(string)
	if start.Type != "VALUE_CONSTANT" || !isText {
		return nil
	}
	const afterAnyText = "\xff" // No UTF-8 has this byte.
	return prune.And(
		prune.Compare(column, prune.GreaterOrEqual, text), prune.Compare(column, prune.Less, text+afterAnyText))
}

func choose[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

const (
	dateType  = "DATE"
	naiveType = "TIMESTAMP"
	zonedType = "TIMESTAMP WITH TIME ZONE"
)

func (t sqlType) isTime() bool { return t.ID == dateType || t.ID == naiveType || t.ID == zonedType }

// compare knows a column, or its cast from one kind of time to another, on the left, and a constant on the right.
func (r *planReader) compare(left expression, op prune.Op, right expression, columns []string) prune.Filter {
	value := right.Value.value()
	if right.Type != "VALUE_CONSTANT" || value == nil {
		return nil
	}
	isTimeCast := left.Type == "OPERATOR_CAST" && len(left.Children) == 1 &&
		left.ReturnType.isTime() && left.Children[0].ReturnType.isTime()
	if isTimeCast && r.utc {
		left = left.Children[0]
	}
	if left.Type != "BOUND_REF" {
		return nil
	}
	if day, isDay := value.(vector.Day); isDay {
		return compareDate(at(columns, left.Index), op, day)
	}
	return prune.Compare(at(columns, left.Index), op, value)
}

// compareDate holds where the date of a column's time compares so with a day.
func compareDate(column string, op prune.Op, day vector.Day) prune.Filter {
	start, end := day.Start(), day.Start().Add(24*time.Hour)
	switch op {
	case prune.Equal:
		return prune.And(prune.Compare(column, prune.GreaterOrEqual, start), prune.Compare(column, prune.Less, end))
	case prune.NotEqual:
		return prune.Or(prune.Compare(column, prune.Less, start), prune.Compare(column, prune.GreaterOrEqual, end))
	case prune.LessOrEqual:
		return prune.Compare(column, prune.Less, end)
	case prune.Greater:
		return prune.Compare(column, prune.GreaterOrEqual, end)
	}
	return prune.Compare(column, op, start)
}

// value returns nil for a null, and for a type by which no scan prunes.
func (c constant) value() any {
	switch c.Type.ID {
	case "TINYINT", "SMALLINT", "INTEGER", "BIGINT":
		return decode(c.Value, func(n int64) any { return n })
	case "DOUBLE":
		return decode(c.Value, func(n float64) any { return n })
	case "VARCHAR":
		return decode(c.Value, func(text string) any { return text })
	case dateType:
		return decode(c.Value, func(day int32) any { return vector.Day(day) })
	case naiveType, zonedType:
		return decode(c.Value, func(micros int64) any { return time.UnixMicro(micros) })
	}
	return nil
}

func decode[T any](text json.RawMessage, convert func(T) any) any {
	var value *T
	if json.Unmarshal(text, &value) != nil || value == nil {
		return nil
	}
	return convert(*value)
}

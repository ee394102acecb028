package query

import (
	"encoding/json"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// comparisons gives each comparison, and the one that holds when its sides change places.
var comparisons = map[string]struct{ op, flipped expr.Op }{
	"COMPARE_EQUAL":                {expr.Equal, expr.Equal},
	"COMPARE_NOTEQUAL":             {expr.NotEqual, expr.NotEqual},
	"COMPARE_LESSTHAN":             {expr.Less, expr.Greater},
	"COMPARE_LESSTHANOREQUALTO":    {expr.LessOrEqual, expr.GreaterOrEqual},
	"COMPARE_GREATERTHAN":          {expr.Greater, expr.Less},
	"COMPARE_GREATERTHANOREQUALTO": {expr.GreaterOrEqual, expr.LessOrEqual},
}

func (r *planReader) filter(e expression, columns []string) expr.Expr {
	compare := func(left expression, op expr.Op, right expression) expr.Expr {
		if entry := entryIs(left, right, columns); entry != nil && op == expr.Equal {
			return entry
		}
		return r.compare(left, op, right, columns)
	}
	in := e.Children
	var parts []expr.Expr
	switch c, isComparison := comparisons[e.Type]; {
	case isComparison && len(in) == 2:
		return expr.And(compare(in[0], c.op, in[1]), compare(in[1], c.flipped, in[0]))
	case e.Type == "COMPARE_BETWEEN" && len(in) == 3:
		return expr.And(
			compare(in[0], choose(e.Details.LowerInclusive, expr.GreaterOrEqual, expr.Greater), in[1]),
			compare(in[0], choose(e.Details.UpperInclusive, expr.LessOrEqual, expr.Less), in[2]))
	case e.Type == "COMPARE_IN" && len(in) > 1:
		for _, member := range in[1:] {
			parts = append(parts, compare(in[0], expr.Equal, member))
		}
		return expr.Or(parts...)
	case e.Type == "CONJUNCTION_AND", e.Type == "CONJUNCTION_OR" && len(in) > 0:
		for _, child := range in {
			parts = append(parts, r.filter(child, columns))
		}
		return choose(e.Type == "CONJUNCTION_AND", expr.And, expr.Or)(parts...)
	case e.Function.isBuiltIn("prefix") && len(in) == 2 && in[0].Type == "BOUND_REF": // as in LIKE 'a%'
		return expr.And(startsWith(at(columns, in[0].Index), in[1]), textSearch(e, columns))
	case e.Type == "OPERATOR_IS_NULL" && len(in) == 1 && in[0].Type == "BOUND_REF":
		return expr.IsNull(at(columns, in[0].Index))
	case e.Type == "OPERATOR_IS_NOT_NULL" && len(in) == 1 && in[0].Type == "BOUND_REF":
		return expr.NotNull(at(columns, in[0].Index))
	}
	return textSearch(e, columns)
}

func startsWith(column string, start expression) expr.Expr {
	text, isText := start.text()
	if !isText {
		return nil
	}
	const afterAnyText = "\xff" // No UTF-8 has this byte.
	return expr.And(
		expr.Compare(column, expr.GreaterOrEqual, text), expr.Compare(column, expr.Less, text+afterAnyText))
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
func (r *planReader) compare(left expression, op expr.Op, right expression, columns []string) expr.Expr {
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
	return expr.Compare(at(columns, left.Index), op, value)
}

// compareDate holds where the date of a column's time compares so with a day.
func compareDate(column string, op expr.Op, day vector.Day) expr.Expr {
	start, end := day.Start(), day.Start().Add(24*time.Hour)
	switch op {
	case expr.Equal:
		return expr.And(expr.Compare(column, expr.GreaterOrEqual, start), expr.Compare(column, expr.Less, end))
	case expr.NotEqual:
		return expr.Or(expr.Compare(column, expr.Less, start), expr.Compare(column, expr.GreaterOrEqual, end))
	case expr.LessOrEqual:
		return expr.Compare(column, expr.Less, end)
	case expr.Greater:
		return expr.Compare(column, expr.GreaterOrEqual, end)
	}
	return expr.Compare(column, op, start)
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

package query

import (
	"encoding/json"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/prune"
)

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

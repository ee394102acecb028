package query

import (
	"slices"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
)

type needles = []needle.Needle

// needlesOf has, for each function that tests a text by a constant, the needles of a text that passes.
// has_word is a macro that stands for regexp_matches.
var needlesOf = map[string]func(constant string) needles{
	"contains":       func(part string) needles { return needles{{Text: part}} },
	"prefix":         func(start string) needles { return needles{{Text: start, StartsWord: true}} },
	"suffix":         func(end string) needles { return needles{{Text: end, EndsWord: true}} },
	"~~":             func(like string) needles { return needles{{Text: longestPart(like)}} },
	"~~*":            func(like string) needles { return needles{{Text: longestPart(like), AnyCase: true}} },
	"regexp_matches": needle.OfPattern,
}

// longestPart returns the longest text in a pattern of LIKE that has no wildcard.
func longestPart(like string) string {
	parts := strings.Split(strings.ReplaceAll(like, "_", "%"), "%")
	return slices.MaxFunc(parts, func(a, b string) int { return len(a) - len(b) })
}

// textSearch knows those functions, on a column of strings or on a value of a map.
func textSearch(e expression, columns []string) expr.Expr {
	if len(e.Children) != 2 || e.Children[0].ReturnType.ID != "VARCHAR" {
		return nil
	}
	searched := e.Children[0]
	if from, _, isEntry := searched.entry(); isEntry {
		searched = from
	}
	constant, isText := e.Children[1].text()
	for name, of := range needlesOf {
		if !e.Function.isBuiltIn(name) || !isText || searched.Type != "BOUND_REF" {
			continue
		}
		if sought := of(constant); len(sought) > 0 {
			return expr.Mentions(at(columns, searched.Index), sought...)
		}
	}
	return nil
}

// entryIs knows a value of a map on the left, as in otel_attributes['k'], and a constant on the right.
func entryIs(left, right expression, columns []string) expr.Expr {
	from, key, isEntry := left.entry()
	value, isText := right.text()
	if !isEntry || !isText || from.Type != "BOUND_REF" {
		return nil
	}
	return expr.MentionsEntry(at(columns, from.Index), key, value)
}

// entry takes apart the look-up of a constant key in a map.
func (e expression) entry() (from expression, key string, isEntry bool) {
	if !e.Function.isBuiltIn("map_extract_value") || len(e.Children) != 2 {
		return from, "", false
	}
	key, isEntry = e.Children[1].text()
	return e.Children[0], key, isEntry
}

// text returns a constant string.
func (e expression) text() (_ string, isText bool) {
	text, isText := e.Value.value().(string)
	return text, isText && e.Type == "VALUE_CONSTANT"
}

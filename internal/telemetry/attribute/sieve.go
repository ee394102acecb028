package attribute

import (
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
)

// These conditions hold for at least the rows that have some attribute, and cost far less than reading attributes.
// An index prunes by them too. Each must stand in an And with the exact test.

// MayHave is for an attribute whose key has the letters of a given one, and whose value is one of some.
func MayHave(columns []Column, key string, values ...string) expr.Expr {
	if slices.Contains(values, "") { // A Reader gives that for a null in a map too, which no search finds.
		return nil
	}
	var places []expr.Expr
	for _, c := range columns {
		if c.Form == Map {
			places = append(places, expr.MentionsEntry(c.Name, key, values...))
		} else {
			places = append(places, c.mentions(needle.Wholes(values)))
		}
	}
	return expr.Or(places...)
}

// MayMention is for an attribute of any key, whose value has one of some needles.
func MayMention(columns []Column, needles ...needle.Needle) expr.Expr {
	var places []expr.Expr
	for _, c := range columns {
		places = append(places, c.mentions(needles))
	}
	return expr.Or(places...)
}

func (c Column) mentions(needles []needle.Needle) expr.Expr {
	switch {
	case c.Converts():
		return expr.NotNull(c.Name)
	case c.Form == Single, c.Form == Map:
		return expr.Mentions(c.Name, needles...)
	}
	return expr.Mentions(c.Name, needle.InJSON(needles...)...)
}

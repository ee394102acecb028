package search

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

var (
	// A version after 00 may have further fields.
	traceparent = regexp.MustCompile(
		`^(?:traceparent\s*[:=]\s*)?[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}(?:-.*)?$`)
	hexDigits = regexp.MustCompile(`^[0-9a-f]{1,32}$`)
)

// ParseTraceID returns an id as the tables spell it. It takes one that has dashes or has lost
// its leading zeros, and a W3C traceparent with or without the header's name.
func ParseTraceID(text string) (string, error) {
	id := strings.ToLower(strings.TrimSpace(text))
	if match := traceparent.FindStringSubmatch(id); match != nil {
		return match[1], nil
	}
	id = strings.ReplaceAll(id, "-", "")
	if !hexDigits.MatchString(id) {
		return "", fmt.Errorf("a trace id is up to 32 hex digits, or a traceparent, not %q", text)
	}
	return fmt.Sprintf("%032s", id), nil
}

// traceIDKeys are the attributes in which logs that were parsed from text have their trace's id.
var traceIDKeys = []string{"trace_id", "traceId", "trace.id"}

// ToldOfTraces picks the records that have no trace id of their own, but one of some ids in an attribute.
// The filter is true of them all.
func ToldOfTraces(schema *arrow.Schema, ids ...string) (_ Test, where expr.Expr) {
	c := columnsOf(schema)
	told := c.someAttribute(among(traceIDKeys), func(value string) bool {
		id, err := ParseTraceID(value)
		return err == nil && slices.Contains(ids, id)
	})
	if c.traceID != "" {
		where = expr.IsNull(c.traceID)
	}
	return Test{Reads: append([]string{c.traceID}, told.reads...), Over: func(batch arrow.RecordBatch) func(int) bool {
		own, isTold := vector.Named(batch, c.traceID), told.over(batch)
		return func(row int) bool { return vector.Text(own, row) == "" && isTold(row) }
	}}, where
}

// ofTraces is met by a log of one of the traces.
func (c *columns) ofTraces(ids []string) condition {
	own := textIs(c.traceID, ids...)
	told, where := ToldOfTraces(c.schema, ids...)
	met := either(own, condition{reads: told.Reads, over: told.Over})
	if own.where != nil {
		met.where = expr.Or(own.where, where)
	}
	return met
}

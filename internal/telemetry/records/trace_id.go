package records

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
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

// TraceIDKeys are the attributes in which logs that were parsed from text have their trace's id.
var TraceIDKeys = []string{"trace_id", "traceId", "traceID", "trace.id"}

// TellsOf holds for the records that have no trace id of their own, but one of some ids in an attribute.
func (t Table) TellsOf(ids ...string) expr.Expr {
	return expr.And(t.mayTellOf(ids), t.hasAttribute(among(TraceIDKeys...), func(value string) bool {
		id, err := ParseTraceID(value)
		return err == nil && slices.Contains(ids, id) && needle.AnyOf(spellings(id)...).Finds(value)
	}))
}

func (t Table) mayTellOf(ids []string) expr.Expr {
	var searches []needle.Search
	for _, id := range ids {
		searches = append(searches, spellings(id)...)
	}
	mayMention := attribute.MayMention(t.Column.attributes, needle.AnyOf(searches...).Needles...)
	return expr.And(expr.IsNull(t.Column.TraceID), mayMention)
}

// spellings finds an id as loggers write it: whole, as a UUID, as 64 bits, or without its leading zeros.
func spellings(id string) (searches []needle.Search) {
	asUUID := strings.Join([]string{id[:8], id[8:12], id[12:16], id[16:20], id[20:]}, "-")
	as64Bits, asNumber := strings.TrimPrefix(id, strings.Repeat("0", 16)), cmp.Or(strings.TrimLeft(id, "0"), "0")
	for _, text := range slices.Compact([]string{asUUID, id, as64Bits, asNumber}) {
		searches = append(searches, needle.Word(text))
	}
	return searches
}

// LogsOf holds for the logs of some traces.
func (t Table) LogsOf(ids ...string) expr.Expr {
	return expr.Or(expr.In(t.Column.TraceID, ids...), t.TellsOf(ids...))
}

package records

import (
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// IsOf tells logs or spans from the other records in a table of several signals.
func (t Table) IsOf(signal request.Signal) expr.Expr {
	c := t.Column
	// Rows name their signal only if the table took several when they were written.
	// In the otel schema the others go by a mark, which every record of the signal has.
	mark, others := c.Severity, []role.Role{role.SpanMark, role.MetricName}
	if signal == request.Traces {
		mark, others = c.SpanMark, []role.Role{role.Body, role.MetricName}
	}
	if c.Signal == "" && (!t.Schema.HasField(rows.RestoreScopeColumn) || !role.Has(t.Schema, others...)) {
		return nil
	}
	return expr.Or(expr.In(c.Signal, signal.String()), expr.And(expr.IsNull(c.Signal), expr.NotNull(mark)))
}

// FailedStatus is how the tables spell the status of a span that failed.
const FailedStatus = "Error"

// SpansOf holds for the spans of some traces. The ids are as ParseTraceID returns them.
func (t Table) SpansOf(ids ...string) expr.Expr {
	return expr.And(expr.In(t.Column.TraceID, ids...), t.IsOf(request.Traces))
}

// Says holds for a log in whose body, or in one of whose attributes' values, a search finds something.
func (t Table) Says(s needle.Search) expr.Expr {
	inBody, columns := expr.Search(t.Column.Body, s), t.Column.attributes
	if len(columns) == 1 && columns[0].Form == attribute.Map {
		return expr.Or(inBody, expr.Search(columns[0].Name, s))
	}
	mayBe := expr.Or(expr.Mentions(t.Column.Body, s.Needles...), attribute.MayMention(columns, s.Needles...))
	return expr.And(mayBe, expr.Or(inBody, t.hasAttribute(func(string) bool { return true }, s.Finds)))
}

// Containing finds a text in any letter case. It may also be escaped, as it is in a map's JSON.
func Containing(text string) needle.Search {
	if escaped := jsonEscapes.Replace(text); escaped != text {
		return needle.AnyOf(needle.InAnyCase(text), needle.InAnyCase(escaped))
	}
	return needle.InAnyCase(text)
}

var jsonEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`)

package records

import (
	"bytes"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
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

// Says holds for a log that has a text in its body or in an attribute's value, in any letter case.
func (t Table) Says(text string) expr.Expr {
	isIn := Containing(text)
	return expr.Or(expr.Text(t.Column.Body, isIn), t.HasAttribute(func(string) bool { return true }, isIn))
}

// Containing returns a test for whether a string holds some text, in any letter case. It is for one goroutine.
// The text may also be escaped, as it is in a map's JSON.
func Containing(text string) func(string) bool {
	plain, escaped := match.AppendFolded(nil, text), match.AppendFolded(nil, jsonEscapes.Replace(text))
	var folded []byte
	return func(s string) bool {
		folded = match.AppendFolded(folded[:0], s)
		return bytes.Contains(folded, plain) || len(escaped) > len(plain) && bytes.Contains(folded, escaped)
	}
}

var jsonEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`)

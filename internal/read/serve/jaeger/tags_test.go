package jaeger

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/index"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
)

func TestAPromotedNumberDoesNotKeepTheIndexFromRulingATagOut(t *testing.T) {
	spans := request.New(request.Traces)
	spans.AppendScope("", "").ScopeSpans.Spans().AppendEmpty()
	schema, _ := rowstest.Table{}.With(rows.Promote("status", "http.status_code", vector.Long)).Convert(t, spans)
	lacksAll := func(string) expr.Column { return expr.Column{Lacks: func(index.Term) bool { return true }} }
	require.False(t, expr.MayMatch(hasTag(schema, "user.id", "u1"), lacksAll))
}

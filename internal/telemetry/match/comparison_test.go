package match

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
)

func TestEachOperatorPicksItsRowsInEverySchema(t *testing.T) {
	at := request.New(request.Logs).AppendScope("", "")
	for _, value := range []any{200, "500", 1000, 499.5, "high", int64(1)<<60 + 1} {
		at.AppendEmpty()
		require.NoError(t, at.Attributes.PutEmpty("n").FromRaw(value))
	}
	at.AppendEmpty() // It lacks the attribute, and so meets no comparison.
	for typed, want := range map[string][]int32{
		"n=200,n = high": {0, 4}, "n != 200,n!=high": {1, 2, 3, 5}, "n>=500": {1, 2, 5}, "n > 500": {2, 5},
		"n<500": {0, 3}, "n<=5e2,n>200": {1, 3}, "n>1152921504606846976": {5}, "n=>": {},
	} {
		var condition Condition
		for part := range strings.SplitSeq(typed, ",") {
			require.NoError(t, condition.AddAttribute(part))
		}
		for _, schema := range rows.Schemas {
			columns, batch := rowstest.Table{Schema: schema.Name}.Convert(t, at.Request)
			matcher, err := condition.On(columns)
			require.NoError(t, err)
			require.Equal(t, want, expr.Select(matcher, batch, vector.Sequence(nil, 7)), "%s in %s", typed, schema.Name)
		}
	}
}

func TestAnAttributeThatIsTypedWronglyIsRefused(t *testing.T) {
	for typed, want := range map[string]string{
		"n": "KEY=VALUE", "=1": "KEY=VALUE", ">=1": "KEY=VALUE", "n>2s": `"2s" is none`, "n<NaN": "is none",
		"n==1": "write n=1",
	} {
		require.ErrorContains(t, new(Condition).AddAttribute(typed), want)
	}
}

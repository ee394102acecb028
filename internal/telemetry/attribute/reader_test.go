package attribute

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

// valuesOf returns each text that the first row has under a key, in any column.
func valuesOf(schema *arrow.Schema, batch arrow.RecordBatch, key string) (values []string) {
	for _, reader := range NewReaders(Columns(schema), key) {
		reader.Over(batch)(0, func(k, value string) {
			if k == key {
				values = append(values, value)
			}
		})
	}
	return values
}

func TestAValueHasTheSameTextInEveryPlace(t *testing.T) {
	for text, value := range map[string]pcommon.Value{
		"a \"b\"\n<é>\\":     pcommon.NewValueStr("a \"b\"\n<é>\\"),
		"9007199254740993":   pcommon.NewValueInt(1<<53 + 1),
		"3":                  pcommon.NewValueDouble(3),
		"1e-9":               pcommon.NewValueDouble(1e-9),
		"true":               pcommon.NewValueBool(true),
		`{"k":{"k":"deep"}}`: sample.Nested(2, false, "deep"),
		`["one"]`:            sample.Nested(1, true, "one"),
	} {
		for place, r := range sample.InEachPlace(value) {
			want := []string{text}
			if place == "logs body" {
				want = nil
			}
			schema, batch := rowstest.Table{}.Convert(t, r)
			require.Equal(t, want, valuesOf(schema, batch, "value"), place)
		}
	}
}

func TestAnAttributeThatAnInnerLevelHidesIsFound(t *testing.T) {
	for _, body := range []string{"plain", "not UTF-8, so the whole record is kept: \xff"} {
		r := request.New(request.Logs)
		at := r.AppendScope("", "")
		at.AppendEmpty()
		at.Log.Body().SetStr(body)
		at.Resource.Attributes().PutStr(`user"id`, "outer; [x]")
		at.Scope.Attributes().PutInt(`user"id`, 12345678901234)
		at.Attributes.PutStr(`user"id`, "inner")
		schema, batch := rowstest.Table{}.Convert(t, r)
		require.ElementsMatch(t, []string{"outer; [x]", "12345678901234", "inner"}, valuesOf(schema, batch, `user"id`))
	}
}

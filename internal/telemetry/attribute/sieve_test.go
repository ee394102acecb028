package attribute

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

func TestANullThatAnotherEngineWroteInAMapMayBeAnEmptyValue(t *testing.T) {
	field := arrow.Field{Name: "map", Type: vector.StringMap}
	rows := strings.NewReader(`[{"map": [{"key": "user.id", "value": null}]}]`)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{field}, nil), rows)
	require.NoError(t, err)
	mayHave := MayHave([]Column{{Field: field, Form: Map}}, "user.id", "u1", "")
	require.Equal(t, []int32{0}, expr.Select(mayHave, batch, []int32{0}))
}

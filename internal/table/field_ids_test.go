package table

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

func idOf(field arrow.Field) string {
	id, _ := field.Metadata.GetValue(fieldIDKey)
	return id
}

// Stored files hold these ids.
func TestAFieldsIDDependsOnItsPathAloneAndNeverChanges(t *testing.T) {
	body := arrow.Field{Name: "otel_body", Type: vector.String, Nullable: true}
	attributes := arrow.Field{Name: "OTEL_attributes", Type: vector.StringMap, Nullable: true}
	for _, fields := range [][]arrow.Field{{body, attributes}, {{Name: "other", Type: vector.Long}, attributes, body}} {
		numbered, err := WithFieldIDs(arrow.NewSchema(fields, nil))
		require.NoError(t, err)
		text, pairs := Only(numbered, body.Name).Field(0), Only(numbered, attributes.Name).Field(0)
		key := pairs.Type.(*arrow.MapType).KeyField()
		require.Equal(t, []string{"264345830", "48698828", "877076421"}, []string{idOf(text), idOf(pairs), idOf(key)})
		require.True(t, vector.Supports(Without(numbered, "other")))
	}
}

func TestColumnsThatWouldShareAnIDGetNone(t *testing.T) {
	names := map[int]string{}
	var fields []arrow.Field
	for i := 0; fields == nil; i++ {
		name := fmt.Sprint("column", i)
		id := fieldID(`"` + name + `"`)
		if names[id] != "" {
			fields = []arrow.Field{{Name: names[id], Type: vector.Long}, {Name: name, Type: vector.Long}}
		}
		names[id] = name
	}
	schema := arrow.NewSchema(fields, nil)
	_, err := WithFieldIDs(schema)
	require.ErrorContains(t, err, "get the same field id")
	require.Empty(t, idOf(Style{Iceberg: true}.ColumnsInFiles(schema, nil).Field(0)))
}

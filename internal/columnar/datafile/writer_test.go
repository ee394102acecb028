package datafile

import (
	"bytes"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

func TestRolesChangeNothingInAFile(t *testing.T) {
	type row struct {
		Service string `json:"service" role:"service"`
	}
	var rows vector.Structs[row]
	rows.Add(&row{"checkout"})
	batch := rows.Take()
	require.True(t, batch.Schema().Field(0).HasMetadata())
	bare := arrow.NewSchema([]arrow.Field{{Name: "service", Type: vector.String, Nullable: true}}, nil)

	for _, ownPages := range []bool{true, false} {
		write := func(schema *arrow.Schema) []byte {
			var file bytes.Buffer
			w, err := newWriter(&file, schema, Options{}, ownPages)
			require.NoError(t, err)
			require.NoError(t, w.Write(batch, nil))
			require.NoError(t, w.Close(nil))
			return file.Bytes()
		}
		require.Equal(t, write(bare), write(batch.Schema()))
	}
}

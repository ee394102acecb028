package datafile

import (
	"bytes"
	"io"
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

// newWriter can make arrow-go write the pages of any schema.
func newWriter(to io.Writer, columns *arrow.Schema, options Options, ownPages bool) (*Writer, error) {
	format, err := NewFormat(columns, options)
	if err != nil {
		return nil, err
	}
	format.ownPages = ownPages
	return format.NewWriter(to)
}

package datafile

import (
	"bytes"
	"io"
	"math/rand/v2"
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

func TestAThoroughFileHoldsTheTimesThatAFewSeriesShareOnce(t *testing.T) {
	type point struct {
		Time int64 `json:"time"`
	}
	size := func(series int) int {
		var points vector.Structs[point]
		for range series {
			jitter := rand.New(rand.NewPCG(1, 2))
			for scrape := range int64(5001) {
				points.Add(&point{scrape*1e10 + jitter.Int64N(1e9)})
			}
		}
		var file bytes.Buffer
		w, err := NewWriter(&file, vector.SchemaOf[point](), Options{Thorough: true})
		require.NoError(t, err)
		require.NoError(t, w.Write(points.Take(), nil))
		require.NoError(t, w.Close(nil))
		return file.Len()
	}
	require.Less(t, size(6), 3*size(1))
}

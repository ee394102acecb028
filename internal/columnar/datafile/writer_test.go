package datafile

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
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

type point struct {
	Time int64 `json:"time"`
}

// sharedTimes returns a thorough file of some series that were scraped together, and the times of one.
func sharedTimes(t testing.TB, series, scrapes int) (file []byte, times []int64) {
	jitter := rand.New(rand.NewPCG(1, 2))
	for scrape := range int64(scrapes) {
		times = append(times, scrape*1e10+jitter.Int64N(1e9))
	}
	var points vector.Structs[point]
	for _, time := range slices.Repeat(times, series) {
		points.Add(&point{time})
	}
	var written bytes.Buffer
	w, err := NewWriter(&written, vector.SchemaOf[point](), Options{Thorough: true})
	require.NoError(t, err)
	require.NoError(t, w.Write(points.Take(), nil))
	require.NoError(t, w.Close(nil))
	return written.Bytes(), times
}

func TestAThoroughFileHoldsTheTimesThatSeriesShareOnceAndWithoutIDs(t *testing.T) {
	for _, series := range []int{6, 25} {
		file, times := sharedTimes(t, series, 5001)
		require.Less(t, len(file), 7*len(times))
		scanFile(t, file, vector.SchemaOf[point](), func(batch arrow.RecordBatch, first int) {
			for i, time := range arrow.GetValues[int64](batch.Column(0).Data(), 1) {
				require.Equal(t, times[(first+i)%len(times)], time)
			}
		})
	}
}

func BenchmarkReadingSharedTimes(b *testing.B) {
	file, _ := sharedTimes(b, 90, 1440)
	reader, err := Open(bytes.NewReader(file))
	require.NoError(b, err)
	reader.Lends = true
	schema, group := vector.SchemaOf[point](), reader.RowGroups()[0]
	discard := func(arrow.RecordBatch, int64, []int32) error { return nil }
	for b.Loop() {
		require.NoError(b, reader.ScanGroup(b.Context(), group, schema, nil, discard))
	}
	b.ReportMetric(float64(len(file)), "file-B")
}

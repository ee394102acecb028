package main

import (
	"bytes"
	"math"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

// BenchmarkDecode shows why package datafile decodes its own pages. Each reader reads every column of the same file.
func BenchmarkDecode(b *testing.B) {
	for _, signal := range request.Signals {
		data, schema, count := shopFile(b, signal)
		readers := []struct {
			name string
			read func() (rows int64)
		}{
			{"ours", func() int64 { return scanWithDatafile(b, data, schema) }},
			{"pqarrow", func() int64 { return scanWithPqarrow(b, data) }},
		}
		for _, reader := range readers {
			b.Run(signal.String()+"/"+reader.name, func(b *testing.B) {
				for b.Loop() {
					require.Equal(b, count, reader.read())
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(count), "ns/row")
			})
		}
	}
}

// shopFile returns a Parquet file of the sample shop's records, in one row group.
func shopFile(b *testing.B, signal request.Signal) (_ []byte, _ *arrow.Schema, count int64) {
	layout, err := rows.NewLayout(map[request.Signal][]rows.Column{signal: rows.Schemas[0].Columns(signal, nil)}, nil)
	require.NoError(b, err)
	converter, shop := rows.NewConverter(layout, nil), sample.NewShop(1)
	for range 100 {
		converter.Append(shop.Next(signal, 500), 0, math.MaxInt)
	}
	batch := converter.Batch()
	var data bytes.Buffer
	w, err := datafile.NewWriter(&data, layout.Schema, datafile.Options{DeltaLengths: true})
	require.NoError(b, err)
	require.NoError(b, w.Write(batch, nil))
	require.NoError(b, w.Close(nil))
	return data.Bytes(), layout.Schema, batch.NumRows()
}

func scanWithDatafile(b *testing.B, data []byte, schema *arrow.Schema) (count int64) {
	reader, err := datafile.Open(bytes.NewReader(data))
	require.NoError(b, err)
	require.NoError(b, reader.Scan(b.Context(), schema, func(batch arrow.RecordBatch, _ int64) error {
		count += batch.NumRows()
		return nil
	}))
	return count
}

// scanWithPqarrow keeps the dictionaries of strings, as our decoder does.
func scanWithPqarrow(b *testing.B, data []byte) (count int64) {
	opened, err := file.NewParquetReader(bytes.NewReader(data))
	require.NoError(b, err)
	properties := pqarrow.ArrowReadProperties{BatchSize: opened.NumRows()}
	for leaf := range opened.MetaData().NumColumns() {
		chunk, err := opened.MetaData().RowGroup(0).ColumnChunk(leaf)
		require.NoError(b, err)
		properties.SetReadDict(leaf, chunk.Type() == parquet.Types.ByteArray && chunk.HasDictionaryPage())
	}
	reader, err := pqarrow.NewFileReader(opened, properties, memory.DefaultAllocator)
	require.NoError(b, err)
	batches, err := reader.GetRecordReader(b.Context(), nil, nil)
	require.NoError(b, err)
	defer batches.Release()
	for batches.Next() {
		count += batches.RecordBatch().NumRows()
	}
	return count
}

//go:build unix

package rows_test

import (
	"bytes"
	"io"
	"math"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

// BenchmarkWrite shows why package datafile encodes pages itself. It stands here because datafile knows nothing
// of telemetry. Each writer gets the same batch, with its dictionaries, and zstd's fastest level.
func BenchmarkWrite(b *testing.B) {
	for _, signal := range request.Signals {
		layout := otelLayout(b, signal)
		converter := rows.NewConverter(layout, nil)
		shop := sample.NewShop(1)
		for range 100 {
			converter.Append(shop.Next(signal, 500), 0, math.MaxInt)
		}
		batch := converter.Batch()

		b.Run(signal.String()+"/ours", func(b *testing.B) {
			measure(b, batch, func(to io.Writer) {
				w, err := datafile.NewWriter(to, layout.Schema, datafile.Options{DeltaLengths: true})
				require.NoError(b, err)
				require.NoError(b, w.Write(batch, nil))
				require.NoError(b, w.Close(nil))
			})
		})
		b.Run(signal.String()+"/pqarrow", func(b *testing.B) { measurePqarrow(b, batch) })
		b.Run(signal.String()+"/pqarrow-tuned", func(b *testing.B) { measurePqarrow(b, batch, tuning(batch)...) })
	}
}

// tuning asks pqarrow for what our encoder does, as far as it can: large pages and deltas for times.
// It also spares it the statistics, which ours keeps.
func tuning(batch arrow.RecordBatch) []parquet.WriterProperty {
	settings := []parquet.WriterProperty{
		parquet.WithDataPageSize(64 << 20), parquet.WithDictionaryPageSizeLimit(64 << 20), parquet.WithStats(false),
	}
	for _, field := range batch.Schema().Fields() {
		if field.Name == "otel_timestamp" || strings.HasSuffix(field.Name, "_nano") {
			settings = append(settings, parquet.WithDictionaryFor(field.Name, false),
				parquet.WithEncodingFor(field.Name, parquet.Encodings.DeltaBinaryPacked))
		}
	}
	return settings
}

func measurePqarrow(b *testing.B, batch arrow.RecordBatch, settings ...parquet.WriterProperty) {
	settings = append(settings, parquet.WithCompression(compress.Codecs.Zstd), parquet.WithCompressionLevel(1))
	properties := parquet.NewWriterProperties(settings...)
	measure(b, batch, func(to io.Writer) {
		w, err := pqarrow.NewFileWriter(batch.Schema(), to, properties, pqarrow.DefaultWriterProps())
		require.NoError(b, err)
		require.NoError(b, w.Write(batch))
		require.NoError(b, w.Close())
	})
}

// measure reports the process's CPU time, which a busy machine disturbs less than the clock's, and the file's size.
func measure(b *testing.B, batch arrow.RecordBatch, write func(io.Writer)) {
	var file bytes.Buffer
	write(&file) // This makes the buffers and encoders that are reused.
	began := cpuNanos(b)
	for b.Loop() {
		file.Reset()
		write(&file)
	}
	count := float64(batch.NumRows())
	b.ReportMetric(float64(cpuNanos(b)-began)/float64(b.N)/count, "cpu-ns/row")
	b.ReportMetric(float64(file.Len())/count, "B/row")
}

func cpuNanos(b *testing.B) int64 {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}

package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

// BenchmarkShape measures a request's work, from decoding it to Parquet, under several
// table settings. They take turns, and each one's best round counts.
// With BENCH_FILE set, it takes that file of OTLP in place of generated spans.
func BenchmarkShape(b *testing.B) {
	w := &workload{}
	name := os.Getenv("BENCH_FILE")
	if name != "" {
		var err error
		w, err = load(name)
		require.NoError(b, err)
	}
	for shop := sample.NewShop(1); name == "" && w.records < 50_000; {
		w.add(shop.Next(request.Traces, 512))
	}
	signal, _ := request.ParseSignal(filepath.Base(w.paths[0]))
	tables := shapes(b, signal)
	best, converters := make([]time.Duration, len(tables)), make([]*rows.Converter, len(tables))
	for i, t := range tables {
		best[i] = time.Hour
		converters[i] = rows.NewConverter(t.Layout, func(rows.Problem) {})
	}
	for range 6 {
		for i, t := range tables {
			began := time.Now()
			options := datafile.Options{DeltaLengths: t.Name != "plain-strings"}
			size := convertAll(b, w, signal, t.Layout, converters[i], options)
			best[i] = min(best[i], time.Since(began))
			b.ReportMetric(float64(best[i].Nanoseconds())/float64(w.records), t.Name+"-ns")
			b.ReportMetric(float64(size)/float64(w.records), t.Name+"-B")
		}
	}
}

func convertAll(
	b *testing.B, w *workload, signal request.Signal, layout *rows.Layout, converter *rows.Converter,
	options datafile.Options,
) int64 {
	stored := table.Without(layout.Schema, rows.DateColumn)
	file, _ := datafile.NewWriter(io.Discard, stored, options)
	for i, body := range w.bodies {
		r, _ := request.FromProto(signal, body)
		r.Envelope = request.NewEnvelope()
		_, _ = r.Proto() // as for the journal
		converter.Append(r, 0, math.MaxInt)
		if converter.Size() > 10<<20 || i == len(w.bodies)-1 {
			require.NoError(b, file.Write(converter.Batch(), nil))
			converter.Reset()
		}
	}
	return file.Size()
}

func shapes(b *testing.B, signal request.Signal) []ingest.Table {
	var lookUps []settings.Column
	for i, path := range []string{
		"('resource')['service.name']", "('resource')['host.name']", "('resource')['k8s.pod.name']",
		"('attributes')['user.id']", "('attributes')['http.route']", "('attributes')['http.response.status_code']",
		"('attributes')['db.query.text']", "('scope')['name']", "('trace_id')", "('timestamp')",
	} {
		template := settings.Template{Content: "Body" + path}
		lookUps = append(lookUps, settings.Column{Name: fmt.Sprint("c", i), Type: "template", Template: template})
	}
	config, signals := settings.Default(), []string{signal.String()}
	config.Tables = []settings.Table{
		{Name: "otel", Signals: signals},
		{Name: "five-promoted", Signals: signals, Promote: []settings.Promotion{
			{Attribute: "http.response.status_code", Type: "long"},
			{Attribute: "http.route"}, {Attribute: "http.request.method"},
			{Attribute: "k8s.pod.name"}, {Attribute: "deployment.environment"},
		}},
		{Name: "ten-look-ups", Signals: signals, Columns: lookUps},
		{Name: "without-restore", Signals: signals},
		{Name: "plain-strings", Signals: signals},
		{Name: "one-template", Signals: signals, Columns: []settings.Column{{
			Name: "c", Type: "template", Template: settings.Template{Content: "std.asciiUpper(Body('trace_id', ''))"},
		}}},
	}
	built, err := service.BuildTables(&config)
	require.NoError(b, err)
	columns := slices.DeleteFunc(rows.Schemas[0].Columns(signal, nil), func(c rows.Column) bool {
		return strings.HasPrefix(c.Name, rows.RestoreColumn)
	})
	built[3].Layout, err = rows.NewLayout(map[request.Signal][]rows.Column{signal: columns}, nil)
	require.NoError(b, err)
	return built
}

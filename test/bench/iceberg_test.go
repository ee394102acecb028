package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

// BenchmarkPublish times the publishes of a table of spans that has 100 files for each past day.
// Each follows one append, and every tenth also a merge of the last ten files.
func BenchmarkPublish(b *testing.B) {
	const publishes = 200
	for _, files := range []int{100, 100_000} {
		b.Run(fmt.Sprint(files, "-files"), func(b *testing.B) {
			root := tabletest.Memory()
			log, newFile := tableOfSpans(b, root)
			old := &delta.Change{}
			for i := range files - 1 {
				old.Add = append(old.Add, newFile(vector.Day(i/100)))
			}
			commit(b, log, old)
			metered := &loopback.Metered{Store: root}
			mirror := iceberg.New(metered, table.Delta.Ref("traces"))
			publish := func() time.Duration {
				began := time.Now()
				_, err := mirror.Publish(b.Context())
				require.NoError(b, err)
				return time.Since(began)
			}
			b.ReportMetric(publish().Seconds(), "s/first")
			metered.Requests.Store(0)
			var took time.Duration
			var fresh []*delta.Add
			for range publishes {
				fresh = append(fresh, newFile(20_000))
				commit(b, log, &delta.Change{Add: fresh[len(fresh)-1:]})
				if len(fresh) == 10 {
					commit(b, log, &delta.Change{Remove: fresh, Add: []*delta.Add{newFile(20_000)}, Rearranges: true})
					fresh = nil
				}
				took += publish()
			}
			b.ReportMetric(took.Seconds()*1000/publishes, "ms/publish")
			b.ReportMetric(float64(metered.Requests.Load())/publishes, "requests/publish")
		})
	}
}

// tableOfSpans makes a table with one real file. The function that it returns makes up others like it.
func tableOfSpans(b *testing.B, root store.Store) (*delta.Table, func(vector.Day) *delta.Add) {
	columns := map[request.Signal][]rows.Column{request.Traces: rows.Schemas[0].Columns(request.Traces, nil)}
	layout, err := rows.NewLayout(columns, nil)
	require.NoError(b, err)
	converter := rows.NewConverter(layout, func(rows.Problem) {})
	converter.Append(sample.NewShop(1).Next(request.Traces, 100), 0, 1<<20)
	tabletest.Commit(b, root, table.Delta.Ref("traces"), 0, layout.Schema, converter.Batch())
	log := delta.NewTable(store.Sub(root, "traces"))
	require.NoError(b, log.Refresh(b.Context()))
	model, made := log.Files()[0], 0
	return log, func(date vector.Day) *delta.Add {
		made++
		file := *model
		file.Path = fmt.Sprintf("otel_date=%s/part-%036d.zstd.parquet", date, made)
		file.PartitionValues = map[string]*string{rows.DateColumn: new(date.String())}
		return &file
	}
}

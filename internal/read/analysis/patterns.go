package analysis

import (
	"cmp"
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/patterns"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// Patterns groups the logs that a query finds by the templates of their bodies, the most frequent first.
// Each has its counts for steps of some length, unless that is zero.
// Past so many logs, unless that is zero, it takes a sample, and scales the counts up.
func Patterns(
	ctx context.Context, t records.Table, q search.LogQuery, step time.Duration, mostLogs int,
) ([]patterns.Pattern, Sample, error) {
	where, err := q.Condition(t)
	if err := cmp.Or(err, t.Hold(patterns.MostBytes)); err != nil {
		return nil, Sample{}, err
	}
	scan, sample := scanner.Scan{Files: t.Readable(q.Period), Period: q.Period, Where: where}, Sample{}
	if mostLogs > 0 {
		if scan, sample, err = sampleOf(ctx, t, q.Period, where, mostLogs); err != nil {
			return nil, sample, err
		}
	}
	miner, times, taken := patterns.Miner{Step: step}, t.Times(), int64(0)
	scan.Columns = t.Only(times.Columns, []string{t.Column.Body})
	err = t.EachBatch(ctx, scan, func(batch arrow.RecordBatch, live []int32) error {
		timeOf, bodies := times.Over(batch), vector.Named(batch, t.Column.Body)
		for _, row := range live {
			miner.Add(vector.Text(bodies, int(row)), timeOf(int(row)))
		}
		taken += int64(len(live))
		return nil
	})
	sample = Sample{taken, max(sample.Of, taken)}
	found := miner.Patterns()
	for i := 0; i < len(found) && !sample.IsWhole(); i++ {
		found[i].Count = found[i].Count * sample.Of / taken
		for j := range found[i].Samples {
			found[i].Samples[j].Count = found[i].Samples[j].Count * sample.Of / taken
		}
	}
	return found, sample, err
}

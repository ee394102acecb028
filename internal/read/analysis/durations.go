package analysis

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// DurationCell counts the spans of one step that took from Least up to but not including Most.
type DurationCell struct {
	Step          int
	Least, Most   time.Duration
	Spans, Errors int64
}

// Durations counts the spans that a query finds by when they began and how long they took. No cell is empty.
func Durations(ctx context.Context, t records.Table, q search.TraceQuery, steps Steps) ([]DurationCell, error) {
	where, err := q.Condition(t)
	if err != nil {
		return nil, err
	}
	const bucketsOfRow = perDoubling / 2
	rows := bucketOf(math.MaxInt64)/bucketsOfRow + 1
	cells, times, durations := make([]DurationCell, steps.Count*rows), t.Times(), t.Durations()
	scan := scanner.Scan{
		Files: t.Readable(q.Period), Period: q.Period, Where: where,
		Columns: t.Only(durations.Columns, []string{t.Column.Status}),
	}
	err = t.EachBatch(ctx, scan, func(batch arrow.RecordBatch, live []int32) error {
		timeOf, durationOf, statuses := times.Over(batch), durations.Over(batch), vector.Named(batch, t.Column.Status)
		for _, number := range live {
			row := int(number)
			cell := &cells[steps.Of(timeOf(row))*rows+bucketOf(durationOf(row))/bucketsOfRow]
			if cell.Spans++; vector.Text(statuses, row) == records.FailedStatus {
				cell.Errors++
			}
		}
		return nil
	})
	for i := range cells {
		bucket := i % rows * bucketsOfRow
		cells[i].Step, cells[i].Most = i/rows, time.Duration(min(startOf(bucket+bucketsOfRow), 1<<62))
		if bucket > 0 {
			cells[i].Least = time.Duration(min(startOf(bucket), 1<<62))
		}
	}
	return slices.DeleteFunc(cells, func(c DurationCell) bool { return c.Spans == 0 }), err
}

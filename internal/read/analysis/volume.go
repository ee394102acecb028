package analysis

import (
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// Volume counts the logs that a query finds in each step, by the first severity of their level.
func Volume(
	ctx context.Context, t records.Table, q search.LogQuery, steps Steps,
) (map[records.Severity][]int64, error) {
	where, err := q.Condition(t)
	if err != nil {
		return nil, err
	}
	var counts [records.LevelFatal + 1][]int64
	var numbered, others []table.File
	for _, f := range t.Readable(q.Period) {
		if t.HasSeverities(f) {
			numbered = append(numbered, f)
		} else {
			others = append(others, f)
		}
	}
	count := func(files []table.File, severities records.Field[records.Severity]) error {
		times := t.Times()
		scan := scanner.Scan{
			Files: files, Columns: t.Only(times.Columns, severities.Columns), Period: q.Period, Where: where,
		}
		return t.EachBatch(ctx, scan, func(batch arrow.RecordBatch, live []int32) error {
			timeOf, severityOf := times.Over(batch), severities.Over(batch)
			for _, row := range live {
				level := severityOf(int(row)).Level()
				if counts[level] == nil {
					counts[level] = make([]int64, steps.Count)
				}
				counts[level][steps.Of(timeOf(int(row)))]++
			}
			return nil
		})
	}
	if err := cmp.Or(count(numbered, t.SeverityNumbers()), count(others, t.Severities())); err != nil {
		return nil, err
	}
	byLevel := map[records.Severity][]int64{}
	for level, ofLevel := range counts {
		if ofLevel != nil {
			byLevel[records.Severity(level)] = ofLevel
		}
	}
	return byLevel, nil
}

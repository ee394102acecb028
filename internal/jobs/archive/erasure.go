package archive

import (
	"context"
	"errors"

	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
)

var errErased = errors.New("rows were erased from the lake while it was being archived; run this again")

// erasureMark changes whenever an erasure has begun, or has finished a table.
func (j *Job) erasureMark(ctx context.Context) (mark int64, _ error) {
	records, err := j.From.List(ctx, hive.AuditRoot+hive.ErasureLogs+"/", true)
	for _, record := range records {
		mark += record.Size
	}
	return mark, err
}

// checkNotErased is an upload's check of its source, with the mark from before the source was opened.
// The source may have rows that have since been erased from the archive, and which the file would bring back.
// An erasure changes the mark between erasing a table and looking at its archive.
func (j *Job) checkNotErased(ctx context.Context, before int64) error {
	now, err := j.erasureMark(ctx)
	if err == nil && now != before {
		return errErased
	}
	return err
}

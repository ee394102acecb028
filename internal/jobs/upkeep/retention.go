package upkeep

import (
	"context"
	"fmt"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Guard returns those of a snapshot's files, which have all expired, that may go. A nil Guard lets all go.
type Guard func(ctx context.Context, expired *table.Snapshot) ([]table.File, error)

// Expire removes the files of the dates that lie wholly before the retention.
func Expire(ctx context.Context, t table.Table, retention time.Duration, guard Guard) (Outcome, error) {
	firstKept := vector.DayOf(time.Now().Add(-retention))
	isExpired := func(date vector.Day) bool { return date < firstKept }
	expired, err := t.Snapshot(ctx, table.View{Dates: isExpired, ForChange: true})
	if err != nil {
		return Outcome{}, unlessEmpty(err)
	}
	files := expired.Files
	if guard != nil && len(files) > 0 {
		files, err = guard(ctx, expired)
	}
	if err != nil || len(files) == 0 {
		return Outcome{}, err
	}
	predicate := map[string]string{"predicate": fmt.Sprintf("%s < '%s'", rows.DateColumn, firstKept)}
	if err := t.Commit(ctx, table.Commit{Operation: "DELETE", Parameters: predicate, Remove: files}); err != nil {
		return Outcome{}, err
	}
	return Outcome{Removed: len(files), RemovedBytes: table.SizeOf(files)}, nil
}

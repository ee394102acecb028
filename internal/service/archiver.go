package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"
	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// archiver runs the daily jobs.
type archiver struct{ *Service }

const (
	// archiveAfter is how long after midnight the day's last commits and its last compaction are done.
	archiveAfter = 3 * upkeep.DayGrace
	retryAfter   = time.Hour
)

func (a *archiver) destination(ctx context.Context) (store.Store, error) {
	return a.stores.Open(ctx, cmp.Or(a.Settings.Archive.Get().URL, a.Settings.URL))
}

// run returns the pause until the next run.
func (a *archiver) run(ctx context.Context) time.Duration {
	config, today := a.Settings.Archive.Get(), vector.DayOf(time.Now().Add(-archiveAfter))
	to, err := a.destination(ctx)
	if err != nil {
		a.finished(ctx, "archival", "", err)
		return retryAfter
	}
	job := archive.Job{
		From: a.Lake, To: to, Workspace: config.WorkspaceID, Analytics: config.Analytics,
		Last: today - 1, FileSize: int64(a.Settings.Upkeep.TargetFileSize),
	}
	for _, t := range a.Tables {
		job.Tables = append(job.Tables, t.Name)
	}
	report, failed := job.Run(ctx)
	a.finished(ctx, "archival", describe(report), failed)
	for _, warning := range report.Warnings {
		a.logger.Warn("The archival job left something out", zap.String("cause", warning))
	}
	for _, url := range config.Replicas {
		report, err := a.replicate(ctx, to, url)
		location, _ := store.Parse(url) // Check has passed it.
		a.finished(ctx, "replication to "+location.String(), describe(report), err)
		failed = errors.Join(failed, err)
	}
	next := time.Until((today + 1).Start().Add(archiveAfter)) + chance.Below(ctx, upkeep.DayGrace)
	if failed != nil {
		return min(next, retryAfter)
	}
	return next
}

func (a *archiver) replicate(ctx context.Context, from store.Store, url string) (*archive.Report, error) {
	replica, err := a.stores.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	return archive.Replicate(ctx, from, replica, a.Settings.Archive.Get().WorkspaceID, nil)
}

func describe(report *archive.Report) string {
	if report == nil {
		return ""
	}
	total := report.Total()
	return fmt.Sprintf("%s written, with %s",
		english.Plural(int(total.Files), "file", ""), english.Plural(int(total.Rows), "row", ""))
}

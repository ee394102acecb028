package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/observe"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// JobRun is the last run of a background job.
type JobRun struct {
	Name     string
	Finished time.Time
	Summary  string
	Err      error
	Failures int64 // of all its runs
}

// Jobs returns the last run of each job that has run.
func (s *Service) Jobs() []JobRun {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.lastRuns), func(a, b JobRun) int { return strings.Compare(a.Name, b.Name) })
}

func (s *Service) finished(ctx context.Context, name, summary string, err error) {
	if ctx.Err() != nil {
		return
	}
	s.mu.Lock()
	previous := s.lastRuns[name]
	run := JobRun{name, time.Now(), summary, err, previous.Failures}
	if err != nil {
		run.Failures++
	}
	s.lastRuns[name] = run
	s.mu.Unlock()
	// A job that keeps failing is logged at its first, second, fourth, eighth... failure.
	if err != nil && (previous.Err == nil || run.Failures&(run.Failures-1) == 0) {
		s.logger.Warn("A background job failed, and will be tried again", zap.String("job", name), zap.String("cause", err.Error()))
	}
}

// repeat runs a job after a first pause, and then after each pause that it returns.
func (s *Service) repeat(ctx context.Context, pause time.Duration, job func() time.Duration) {
	s.jobs.Go(func() {
		for {
			select {
			case <-time.After(pause):
				pause = job()
			case <-ctx.Done():
				return
			}
		}
	})
}

// jittered keeps collectors that started together from doing the same work at the same time.
func jittered(interval time.Duration) time.Duration { return interval - rand.N(interval/4+1) }

func (s *Service) startJobs() {
	ctx, cancel := context.WithCancel(context.Background())
	s.cancel = cancel
	config := s.Settings
	if len(config.Observe.Tables) > 0 {
		s.observer = observe.New(observe.Options{
			Lake: s.Lake, Watch: config.Observe.Tables, Measure: true,
			NoSnapshots: !config.Observe.Snapshots, SnapshotVersions: config.Observe.SnapshotVersions,
			Notice: func(text string) { s.logger.Warn("A watched table's log is not continuous", zap.String("cause", text)) },
		})
		s.repeat(ctx, 0, func() time.Duration {
			results, err := s.observer.Run(ctx)
			s.finished(ctx, "observe", fmt.Sprintf("%d tables watched", len(results)), err)
			return jittered(config.Observe.Interval)
		})
	}
	var cold *archiver
	if config.Archive.HasValue() {
		cold = &archiver{Service: s}
		s.repeat(ctx, 0, func() time.Duration { return cold.run(ctx) })
	}
	if config.Upkeep.Enabled {
		keeper := newKeeper(s, cold)
		s.repeat(ctx, jittered(config.Upkeep.Interval), func() time.Duration {
			summary, err := keeper.run(ctx)
			s.finished(ctx, "upkeep", summary, err)
			return jittered(config.Upkeep.Interval)
		})
	} else if config.Retention > 0 {
		s.logger.Warn("retention has no effect in this collector, since upkeep is not enabled")
	}
}

// archiver runs the daily jobs.
type archiver struct {
	*Service
	opened store.Cache
}

const (
	// archiveAfter midnight, the day's last commits and its last compaction are done.
	archiveAfter = 3 * upkeep.DayGrace
	retryAfter   = time.Hour
)

func (a *archiver) destination(ctx context.Context) (store.Store, error) {
	return a.opened.Open(ctx, cmp.Or(a.Settings.Archive.Get().URL, a.Settings.URL))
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
		location, _ := store.Parse(url)
		replica, err := a.opened.Open(ctx, url)
		if report = nil; err == nil && ctx.Err() == nil {
			report, err = archive.Replicate(ctx, to, replica, config.WorkspaceID, nil)
		}
		a.finished(ctx, "replication to "+location.String(), describe(report), err)
		failed = errors.Join(failed, err)
	}
	next := time.Until((today + 1).Start().Add(archiveAfter)) + rand.N(upkeep.DayGrace)
	if failed != nil {
		return min(next, retryAfter)
	}
	return next
}

func describe(report *archive.Report) string {
	if report == nil {
		return ""
	}
	total := report.Total()
	return fmt.Sprintf("%d files written, with %d rows", total.Files, total.Rows)
}

package service

import (
	"context"
	"maps"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/observe"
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
	byName := func(a, b JobRun) int { return strings.Compare(a.Name, b.Name) }
	return slices.SortedFunc(maps.Values(s.lastRuns), byName)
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
	if err != nil && (previous.Err == nil || bits.OnesCount64(uint64(run.Failures)) == 1) {
		s.logger.Warn("A background job failed, and will be tried again",
			zap.String("job", name), zap.String("cause", err.Error()))
	}
}

// mayBeForeign tells, by table, whether ingest has yet to accept its folder.
// Such a folder may hold somebody else's table, which no job may touch.
func (s *Service) mayBeForeign() map[string]bool {
	foreign := map[string]bool{}
	for _, t := range s.Engine.Status().Tables {
		foreign[t.Name] = !t.Opened || ingest.Misconfigured(t.Err)
	}
	return foreign
}

// repeat runs a job after a first pause, and then after each pause that it returns, until the context ends.
func repeat(ctx context.Context, pause time.Duration, job func() time.Duration) {
	for {
		select {
		case <-time.After(pause):
			pause = job()
		case <-ctx.Done():
			return
		}
	}
}

// jittered keeps collectors that started together from doing the same work at the same time.
func jittered(ctx context.Context, interval time.Duration) time.Duration {
	return interval - chance.Below(ctx, interval/4+1)
}

func (s *Service) startJobs() {
	ctx, cancel := context.WithCancel(context.Background())
	s.cancel = cancel
	config := s.Settings
	if len(config.Observe.Tables) > 0 {
		s.observer = observe.New(observe.Options{
			Lake: s.Lake, Stores: &s.stores, Watch: config.Observe.Tables, Measure: true,
			NoSnapshots: !config.Observe.Snapshots, SnapshotVersions: config.Observe.SnapshotVersions,
			Notice: func(text string) {
				s.logger.Warn("A watched table's log is not continuous", zap.String("cause", text))
			},
		})
		observeOnce := func() time.Duration {
			results, err := s.observer.Run(ctx)
			s.finished(ctx, "observe", english.Plural(len(results), "table", "")+" watched", err)
			return jittered(ctx, config.Observe.Interval)
		}
		s.jobs.Go(func() { repeat(ctx, 0, observeOnce) })
	}
	if config.Iceberg.HasValue() {
		s.startMirrors(ctx)
	}
	var cold *archiver
	if config.Archive.HasValue() {
		cold = &archiver{Service: s}
		s.jobs.Go(func() { repeat(ctx, 0, func() time.Duration { return cold.run(ctx) }) })
	}
	if config.Upkeep.Enabled {
		job := newUpkeepJob(ctx, s, cold)
		s.jobs.Go(func() {
			defer job.release(ctx)
			repeat(ctx, jittered(ctx, config.Upkeep.Interval), func() time.Duration {
				summary, behind, err := job.run(ctx)
				s.finished(ctx, "upkeep", summary, err)
				if behind {
					return 0
				}
				return jittered(ctx, config.Upkeep.Interval)
			})
		})
	} else if config.Retention > 0 {
		s.logger.Warn("retention has no effect in this collector, since upkeep is not enabled")
	}
}

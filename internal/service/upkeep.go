package service

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/dustin/go-humanize/english"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/observe"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// coresPerMerge leaves most of a machine to ingest, and bounds the memory of its merges by its size.
const coresPerMerge = 4

// upkeepJob runs the upkeep of each table in turn, and beside that one vacuum at a time.
type upkeepJob struct {
	*Service
	tables []keptTable
}

type keptTable struct {
	*upkeep.Keeper
	name string
}

// UpkeepSettings returns what the settings say of every table's upkeep, which is all but its retention.
func UpkeepSettings(config *settings.Lake) upkeep.Settings {
	return upkeep.Settings{
		Interval: config.Upkeep.Interval, VacuumAfter: config.Upkeep.VacuumAfter,
		Policy: upkeep.Policy{TargetSize: int64(config.Upkeep.TargetFileSize), Quiet: 2 * config.Upkeep.Interval},
		Cores:  runtime.GOMAXPROCS(0) / coresPerMerge,
	}
}

// newUpkeepJob takes the archiver, if there is one, so that retention drops only what is archived.
func newUpkeepJob(ctx context.Context, s *Service, cold *archiver) *upkeepJob {
	j, config := &upkeepJob{Service: s}, s.Settings
	vacuums := make(chan struct{}, 1)
	add := func(ref table.Ref, how upkeep.Settings) {
		how.Vacuums = vacuums
		j.tables = append(j.tables, keptTable{upkeep.NewKeeper(ctx, s.Lake, ref, how), ref.Name})
	}
	for _, t := range declaredTables(config) {
		how := UpkeepSettings(config)
		how.Retention = config.RetentionOf(t)
		if cold != nil {
			how.Guard = cold.archived
		}
		add(TableFormat(config).Ref(t.Name), how)
	}
	if s.observer != nil {
		for _, name := range observe.Tables {
			add(table.Delta.Ref(name), UpkeepSettings(config))
		}
	}
	return j
}

// archived is the upkeep.Guard that lets only archived files go.
func (a *archiver) archived(ctx context.Context, expired *table.Snapshot) ([]table.File, error) {
	to, err := a.destination(ctx)
	if err != nil {
		return nil, err
	}
	return archive.Archived(ctx, to, expired)
}

// run makes a pass over each table. It reports whether any is left with a backlog.
func (j *upkeepJob) run(ctx context.Context) (summary string, behind bool, _ error) {
	mayBeForeign := j.mayBeForeign()
	var merged, expired, vacuumed, elsewhere int
	var f faults
	for _, t := range j.tables {
		if mayBeForeign[t.name] {
			f.add("table "+t.name, t.Release(ctx))
			continue
		}
		done, err := t.Pass(ctx)
		f.add("table "+t.name, err)
		merged, expired, vacuumed = merged+done.Merged, expired+done.Expired, vacuumed+done.Vacuumed
		behind = behind || done.Behind
		if done.LeftToOthers {
			elsewhere++
		}
	}
	summary = fmt.Sprintf("%s merged, %d expired, %d vacuumed", english.Plural(merged, "file", ""), expired, vacuumed)
	if elsewhere > 0 {
		summary += fmt.Sprintf("; %s left to another collector", english.Plural(elsewhere, "table", ""))
	}
	return summary, behind, errors.Join(f...)
}

// release gives up the tables' leases and waits for their vacuums at a stop, when the context has ended.
func (j *upkeepJob) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), upkeep.ReleaseLimit)
	defer cancel()
	var releasing sync.WaitGroup
	for _, t := range j.tables {
		releasing.Go(func() {
			chance.Yield(ctx, "release "+t.name)
			_ = t.Release(ctx) // A lease that stays ends by itself.
			_, _ = t.Wait()    // The stop has cut it short, and the next holder makes another.
		})
	}
	releasing.Wait()
}

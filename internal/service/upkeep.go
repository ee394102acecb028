package service

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/observe"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// releaseLimit is how long a stop waits to give up the leases. Those that are left end by themselves.
const releaseLimit = 2 * time.Second

// upkeepJob runs the upkeep of each table in turn, so it takes at most one core from ingest.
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
	}
}

// newUpkeepJob takes the archiver, if there is one, so that retention drops only what is archived.
func newUpkeepJob(ctx context.Context, s *Service, cold *archiver) *upkeepJob {
	j, config := &upkeepJob{Service: s}, s.Settings
	add := func(ref table.Ref, how upkeep.Settings) {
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

func (j *upkeepJob) run(ctx context.Context) (summary string, _ error) {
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
		if done.LeftToOthers {
			elsewhere++
		}
	}
	summary = fmt.Sprintf("%s merged, %d expired, %d vacuumed", english.Plural(merged, "file", ""), expired, vacuumed)
	if elsewhere > 0 {
		summary += fmt.Sprintf("; %s left to another collector", english.Plural(elsewhere, "table", ""))
	}
	return summary, errors.Join(f...)
}

// release gives up the tables' leases at a stop, when the context has ended.
func (j *upkeepJob) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseLimit)
	defer cancel()
	var releasing sync.WaitGroup
	for _, t := range j.tables {
		releasing.Go(func() {
			chance.Yield(ctx, "release "+t.name)
			_ = t.Release(ctx) // A lease that stays ends by itself.
		})
	}
	releasing.Wait()
}

package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/observe"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// vacuumEvery spares the store a listing of every table at every pass.
const vacuumEvery = time.Hour

// keeper runs the upkeep of each table in turn, so it takes at most one core from ingest.
type keeper struct {
	*Service
	guard  upkeep.Guard
	tables []*keptTable
}

type keptTable struct {
	table.Table
	name      string
	retention time.Duration
	vacuumed  time.Time
}

// newKeeper takes the archiver, if there is one, so that retention drops only what is archived.
func newKeeper(s *Service, cold *archiver) *keeper {
	k, config := &keeper{Service: s}, s.Settings
	for _, t := range declaredTables(config) {
		k.tables = append(k.tables, &keptTable{
			Table: NewTable(config, s.Lake, t.Name), name: t.Name, retention: *cmp.Or(t.Retention, &config.Retention),
		})
	}
	if s.observer != nil {
		for _, name := range observe.Tables {
			observed := table.New(s.Lake, table.Delta.Ref(name), config.Upkeep.VacuumAfter)
			k.tables = append(k.tables, &keptTable{Table: observed, name: name})
		}
	}
	if cold != nil {
		k.guard = func(ctx context.Context, expired *table.Snapshot) ([]table.File, error) {
			to, err := cold.destination(ctx)
			if err != nil {
				return nil, err
			}
			return archive.Archived(ctx, to, expired)
		}
	}
	return k
}

type upkeepTotals struct{ merged, expired, vacuumed int }

func (k *keeper) run(ctx context.Context) (summary string, _ error) {
	mayBeForeign := map[string]bool{}
	for _, t := range k.Engine.Status().Tables {
		mayBeForeign[t.Name] = !t.Opened || ingest.Misconfigured(t.Err)
	}
	var totals upkeepTotals
	var f faults
	for _, t := range k.tables {
		if !mayBeForeign[t.name] {
			f.add("table "+t.name, k.keep(ctx, t, &totals))
		}
	}
	summary = fmt.Sprintf("%d files merged, %d expired, %d vacuumed", totals.merged, totals.expired, totals.vacuumed)
	return summary, errors.Join(f...)
}

// keep runs every step, even if an earlier one fails.
func (k *keeper) keep(ctx context.Context, t *keptTable, totals *upkeepTotals) error {
	var failures []error
	config := k.Settings.Upkeep
	if t.retention > 0 {
		expired, err := upkeep.Expire(ctx, t.Table, t.retention, k.guard)
		totals.expired += expired.Removed
		failures = append(failures, err)
	}
	if t.CanRewrite() {
		policy := upkeep.Policy{TargetSize: int64(config.TargetFileSize), Quiet: 2 * config.Interval}
		merged, err := upkeep.Compact(ctx, t.Table, policy, nil)
		totals.merged += merged.Removed
		failures = append(failures, err)
	}
	if time.Since(t.vacuumed) >= vacuumEvery {
		vacuumed, err := t.Vacuum(ctx, table.Vacuum{Age: config.VacuumAfter})
		if err == nil {
			t.vacuumed = time.Now()
		}
		totals.vacuumed += len(vacuumed.Deleted)
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

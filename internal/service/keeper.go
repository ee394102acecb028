package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/observe"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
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
	name      string
	retention time.Duration
	log       *delta.Table // nil for an archive
	vacuumed  time.Time
}

func newKeeper(s *Service, cold *archiver) *keeper {
	k := &keeper{Service: s}
	add := func(name string, retention time.Duration, format lake.Format) {
		t := &keptTable{name: name, retention: retention}
		if format == lake.Delta {
			t.log = delta.NewTable(store.Sub(s.Lake, name))
			t.log.KeepTombstones = s.Settings.Upkeep.VacuumAfter
		}
		k.tables = append(k.tables, t)
	}
	for _, t := range s.Tables {
		add(t.Name, t.Retention, s.Settings.TableFormat())
	}
	if s.observer != nil {
		for _, name := range observe.Tables {
			add(name, 0, lake.Delta)
		}
	}
	if cold != nil {
		k.guard = func(ctx context.Context, t *lake.Table, expired []lake.File) ([]lake.File, error) {
			to, err := cold.destination(ctx)
			if err != nil {
				return nil, err
			}
			return archive.Archived(ctx, to, t, expired)
		}
	}
	return k
}

type upkeepTotals struct{ merged, expired, vacuumed int }

func (k *keeper) run(ctx context.Context) (summary string, _ error) {
	var totals upkeepTotals
	var faults []error
	states := k.Engine.Status().Tables
	for _, t := range k.tables {
		if slices.ContainsFunc(states, func(s ingest.TableStatus) bool { return s.Name == t.name && (!s.Opened || ingest.Misconfigured(s.Err)) }) {
			continue // It may not be ours.
		}
		if err := k.keep(ctx, t, &totals); err != nil {
			faults = append(faults, fmt.Errorf("table %s: %w", t.name, err))
		}
	}
	return fmt.Sprintf("%d files merged, %d expired, %d vacuumed", totals.merged, totals.expired, totals.vacuumed), errors.Join(faults...)
}

func (k *keeper) keep(ctx context.Context, t *keptTable, totals *upkeepTotals) error {
	var expired, merged, vacuumed upkeep.Outcome
	var expireErr, mergeErr, vacuumErr error
	config := k.Settings.Upkeep
	if t.retention > 0 && t.log == nil {
		expired, expireErr = upkeep.ExpireArchive(ctx, k.Lake, t.name, t.retention, k.guard)
	} else if t.retention > 0 {
		expired, expireErr = upkeep.Expire(ctx, t.log, t.retention, k.guard)
	}
	if t.log != nil {
		merged, mergeErr = upkeep.Compact(ctx, t.log, upkeep.Policy{TargetSize: int64(config.TargetFileSize), Quiet: 2 * config.Interval}, nil)
	}
	if t.log != nil && time.Since(t.vacuumed) >= vacuumEvery {
		if vacuumed, vacuumErr = upkeep.Vacuum(ctx, t.log, config.VacuumAfter, nil); vacuumErr == nil {
			t.vacuumed = time.Now()
		}
	}
	*totals = upkeepTotals{totals.merged + merged.Removed, totals.expired + expired.Removed, totals.vacuumed + vacuumed.Removed}
	return errors.Join(expireErr, mergeErr, vacuumErr)
}

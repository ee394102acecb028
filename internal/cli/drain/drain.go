// Package drain commits what a retired collector left in its journal.
package drain

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/cli/lakes"
	"github.com/otel-lakehouse/lakehouse/internal/cli/mirrors"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// Job drains the journal of one exporter.
type Job struct {
	Settings settings.Lake
	Exporter component.ID
	// Alias, if set, is the name of the writer as which a copied journal is committed.
	Alias  string
	Logger *zap.Logger
}

// Run returns how far each table has come, or no tables if it could not begin. It fails unless all are drained.
func (j Job) Run(ctx context.Context) ([]ingest.TableStatus, error) {
	j.Settings.Ack = "journal"
	options, root, err := engineOptions(ctx, &j.Settings, j.Exporter)
	if err != nil {
		return nil, err
	}
	options.Alias, options.Logger = j.Alias, j.Logger
	engine, err := ingest.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	opening, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := engine.Check(opening); err != nil {
		return nil, errors.Join(err, engine.Abort())
	}
	err = errors.Join(engine.Stop(ctx), mirrors.UpdateConfigured(ctx, root, &j.Settings))
	tables := engine.Status().Tables
	for _, t := range tables {
		if t.Waiting.Records > 0 {
			left := fmt.Errorf("table %s is not drained; keep the journal, and run this again", t.Name)
			err = errors.Join(err, left, t.Err)
		}
	}
	return tables, err
}

func engineOptions(
	ctx context.Context, lake *settings.Lake, id component.ID,
) (none ingest.Options, _ store.Store, _ error) {
	if err := service.Check(lake); err != nil {
		return none, nil, err
	}
	kept, err := service.JournalOptions(lake, id)
	if err == nil && !journal.Exists(kept.FS, kept.Dir) {
		err = fmt.Errorf("there is no journal in %s", kept.Dir)
	}
	tables, tablesErr := service.BuildTables(lake)
	root, rootErr := lakes.OpenStore(ctx, lake.URL)
	if err := errors.Join(err, tablesErr, rootErr); err != nil {
		return none, nil, err
	}
	return service.EngineOptions(lake, tables, root, kept), root, nil
}

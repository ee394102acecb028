package service

import (
	"context"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/ingest/resends"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// JournalOptions returns where the exporter of an id keeps its journal.
func JournalOptions(config *settings.Lake, id component.ID) (journal.Options, error) {
	if config.AwaitsCommit() {
		return ingest.InMemory(), nil
	}
	options := journal.Options{FS: vfs.OS, MaxSize: int64(config.Journal.MaxSize)}
	if config.Journal.Directory != "" {
		location, err := store.Parse(config.Journal.Directory)
		options.Dir = location.Dir
		return options, err
	}
	location, err := store.Parse(config.URL)
	options.Dir = filepath.Join(location.Dir, "_journal", url.PathEscape(id.String()))
	return options, err
}

// EngineOptions joins the settings' tables to a lake and a journal.
func EngineOptions(
	config *settings.Lake, tables []ingest.Table, root store.Store, kept journal.Options,
) ingest.Options {
	options := ingest.Options{
		Commit: ingest.Conditions{
			Interval: config.CommitInterval(), Bytes: int64(config.Commit.Size), Records: config.Commit.Records,
		},
		Journal: kept, AwaitCommit: config.AwaitsCommit(), Deduplicate: Deduplication(config),
		Drop: config.MayDrop(), SetAside: store.Sub(root, ingest.SetAsideFolder),
	}
	bookmarks := store.Local(kept.FS, filepath.Join(kept.Dir, "bookmarks"))
	withSink := func(l *settings.Lake, t ingest.Table) ingest.Table {
		sink := sinkOptions(l, t, bookmarks)
		sink.Announce = !config.AwaitsCommit() // A journal in memory has no copies.
		t.Sink = NewTable(l, root, t.Name).NewSink(sink)
		toRead := NewTable(l, root, t.Name)
		t.Snapshot = func(ctx context.Context, ingested func(vector.Day) bool) (*table.Snapshot, error) {
			if TableFormat(l) == table.Hive { // Only there is a file's date the day of its ingest.
				return toRead.Snapshot(ctx, table.View{Dates: ingested})
			}
			return toRead.Snapshot(ctx, table.View{})
		}
		return t
	}
	for _, t := range tables {
		options.Tables = append(options.Tables, withSink(config, t))
	}
	options.Recall = func(definition string) (ingest.Table, error) {
		former, err := recall(definition)
		if err != nil {
			return ingest.Table{}, err
		}
		built, err := BuildTables(former)
		if err != nil {
			return ingest.Table{}, err
		}
		return withSink(former, built[0]), nil
	}
	return options
}

// Deduplication returns the rule in force.
func Deduplication(config *settings.Lake) resends.Rule {
	if config.Deduplicate == nil {
		// Senders give up retrying after five minutes, unless they are told otherwise.
		return resends.Rule{Window: 10 * time.Minute, OnlyUnique: true}
	}
	return resends.Rule{Window: *config.Deduplicate}
}

// ImportTargets joins the settings' tables to a lake, for imports. Any number of those may run at once.
func ImportTargets(config *settings.Lake, tables []ingest.Table, root store.Store) []ingest.Table {
	var targets []ingest.Table
	for _, t := range tables {
		sink := sinkOptions(config, t, store.Sub(root, table.StateFolder+"imports"))
		sink.Shared = true
		t.Sink = NewTable(config, root, t.Name).NewSink(sink)
		targets = append(targets, t)
	}
	return targets
}

func sinkOptions(config *settings.Lake, t ingest.Table, bookmarks store.Store) table.SinkOptions {
	return table.SinkOptions{
		Schema: t.Layout.Schema, Partitions: []string{rows.DateColumn},
		Style:     table.Style{PlainStrings: config.PlainStrings, Iceberg: config.Iceberg.HasValue()},
		Bookmarks: bookmarks,
	}
}

// TableFormat returns the format in force.
func TableFormat(l *settings.Lake) table.Format { return table.Format(strings.ToLower(l.Format)) }

// NewTable returns one of the settings' tables in the lake under root.
func NewTable(l *settings.Lake, root store.Store, name string) table.Table {
	return laketable.New(root, TableFormat(l).Ref(name), l.Upkeep.VacuumAfter)
}

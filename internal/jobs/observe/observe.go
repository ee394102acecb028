// Package observe turns the logs of Delta tables into three tables of their own.
// It only reads the watched tables, whatever features they use.
//
// Each of the three keeps, in txn actions, how far it has read each watched log, so
// it moves alone and exactly once.
package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/connect"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
)

// The three tables.
const (
	RawActions      = "rawactions"
	CommitInfo      = "commitinfosnapshots"
	ActionSnapshots = "actionsnapshots"
)

// Tables names them all.
var Tables = []string{RawActions, CommitInfo, ActionSnapshots}

// Schemas gives each table's columns.
var Schemas = map[string]*arrow.Schema{
	RawActions:      vector.SchemaOf[rawAction](),
	CommitInfo:      vector.SchemaOf[commitRow](),
	ActionSnapshots: vector.SchemaOf[snapshotRow](),
}

// Self stands for every Delta table of the lake.
const Self = "self"

// Options configure an Observer.
type Options struct {
	Lake store.Store
	// Stores opens those of the watched tables. If it is nil, they stay open until the program ends.
	Stores *connect.Cache
	// Watch lists paths or URLs, in which * stands for any part of a folder's name, or Self.
	Watch []string
	// NoSnapshots leaves actionsnapshots out.
	NoSnapshots bool
	// SnapshotVersions, above zero, limits a run's snapshots to that many newest versions.
	SnapshotVersions int64
	// Measure keeps each watched table's Health up to date, at the cost of its state in memory.
	Measure bool
	// Notice is told of gaps, and of tables that were made anew.
	Notice func(string)
}

// Observer follows some tables. Only Health may be called during a Run.
type Observer struct {
	options Options
	sinks   map[string]table.Sink
	watched map[string]*watched // by URL

	mu     sync.Mutex
	health map[string]Health
}

// Health describes a watched table.
type Health struct {
	Path                              string
	Version, Files, SmallFiles, Bytes int64
	LastCommit                        time.Time
}

// smallFile is the size under which a file counts as small.
const smallFile = 32 << 20

// New returns an observer that has read nothing yet.
func New(options Options) *Observer {
	options.Stores = cmp.Or(options.Stores, &connect.Cache{})
	o := &Observer{options: options, sinks: map[string]table.Sink{}}
	for _, name := range Tables {
		if name != ActionSnapshots || !options.NoSnapshots {
			columns := table.SinkOptions{
				Schema: Schemas[name], Partitions: []string{"puid", "commit_date"},
				Style: table.Style{PlainStrings: true},
			}
			o.sinks[name] = deltatable.New(options.Lake, table.Delta.Ref(name), 0).NewSink(columns)
		}
	}
	return o
}

// Result tells what a run took in from one table.
type Result struct {
	Path    string
	Commits int64
}

// Run takes in what is new. A table that cannot be read stops no other.
func (o *Observer) Run(ctx context.Context) ([]Result, error) {
	for name, sink := range o.sinks {
		if err := sink.Open(ctx); err != nil {
			return nil, fmt.Errorf("table %s: %w", name, err)
		}
	}
	faults := o.discover(ctx)
	var results []Result
	health := map[string]Health{}
	for _, url := range slices.Sorted(maps.Keys(o.watched)) {
		w := o.watched[url]
		commits, err := o.follow(ctx, w)
		if err == nil && o.options.Measure {
			health[url], err = w.measure(ctx)
		}
		// A watched log that was put back in part is simply read anew.
		if !o.options.Measure || errors.Is(err, delta.ErrLogLost) {
			w.source = delta.NewTable(w.source.Store)
		}
		results = append(results, Result{url, commits})
		if err != nil {
			delete(health, url)
			faults = append(faults, fmt.Errorf("%s: %w", url, err))
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.health = health
	return results, errors.Join(faults...)
}

// Health returns what the last run measured.
func (o *Observer) Health() []Health {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Collect(maps.Values(o.health))
}

// watched is a table being followed.
type watched struct {
	url, puid string
	source    *delta.Table
	// The log is listed only if there is news, from the earliest version that one of the three tables needs.
	listing     *delta.Log
	listedSince int64
}

func (w *watched) measure(ctx context.Context) (h Health, err error) {
	if err := w.source.Refresh(ctx); err != nil {
		return h, err
	}
	h.Path, h.Version = w.url, w.source.Version
	for _, f := range w.source.Files() {
		h.Files++
		h.Bytes += f.Size
		if f.Size < smallFile {
			h.SmallFiles++
		}
	}
	h.LastCommit, err = w.source.LastCommit(ctx)
	return h, err
}

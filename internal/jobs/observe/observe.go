// Package observe turns the logs of Delta tables into three tables of their own.
// It only reads the watched tables, whatever features they use.
//
// Each of the three keeps, in txn actions, how far it has read each watched log, so
// it moves alone and exactly once.
package observe

import (
	"context"
	"crypto/sha1" //nolint:gosec // The puid is a name, not a safeguard.
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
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
	RawActions: vector.SchemaOf[rawAction](), CommitInfo: vector.SchemaOf[commitRow](), ActionSnapshots: vector.SchemaOf[snapshotRow](),
}

// Self stands for every Delta table of the lake.
const Self = "self"

// Options configure an Observer.
type Options struct {
	Lake store.Store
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
	// Open connects to a store; nil is store.Location's Open.
	Open func(store.Location, context.Context) (store.Store, error)
}

// Observer follows some tables. Only Health may be called during a Run.
type Observer struct {
	options Options
	sinks   map[string]*lake.DeltaSink
	stores  map[string]store.Store // by pattern
	watched map[string]*watched    // by URL

	mu     sync.Mutex
	health map[string]Health
}

// Health describes a watched table.
type Health struct {
	Path                              string
	Version, Files, SmallFiles, Bytes int64
	LastCommit                        time.Time
}

// SmallFile is the size under which a file counts as small.
const SmallFile = 32 << 20

// New returns an observer that has read nothing yet.
func New(options Options) *Observer {
	if options.Open == nil {
		options.Open = store.Location.Open
	}
	o := &Observer{options: options, sinks: map[string]*lake.DeltaSink{}, stores: map[string]store.Store{}}
	for _, name := range Tables {
		if name != ActionSnapshots || !options.NoSnapshots {
			o.sinks[name] = lake.NewDeltaSink(store.Sub(options.Lake, name), Schemas[name], []string{"puid", "commit_date"}, 0)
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
			w.table = delta.NewTable(w.table.Store)
		}
		if results = append(results, Result{url, commits}); err != nil {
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

func (o *Observer) discover(ctx context.Context) (faults []error) {
	known := o.watched
	o.watched = map[string]*watched{}
	for _, pattern := range o.options.Watch {
		found, err := o.expand(ctx, pattern)
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", strings.SplitN(pattern, "?", 2)[0], err))
		}
		for _, s := range found {
			url := s.URL("")
			if slices.ContainsFunc(Tables, func(name string) bool { return url == o.options.Lake.URL(name) }) {
				continue
			}
			if o.watched[url] = known[url]; known[url] == nil {
				o.watched[url] = &watched{url: url, puid: fmt.Sprintf("%x", sha1.Sum([]byte(url)))[:7], table: delta.NewTable(s)} //nolint:gosec // as above
			}
		}
	}
	return faults
}

func (o *Observer) expand(ctx context.Context, pattern string) ([]store.Store, error) {
	if strings.EqualFold(pattern, Self) {
		return matching(ctx, o.options.Lake, []string{"*"})
	}
	location, err := store.Parse(pattern)
	if err != nil {
		return nil, err
	}
	base, elements := location.CutPattern()
	if o.stores[pattern] == nil {
		if o.stores[pattern], err = o.options.Open(base, ctx); err != nil {
			return nil, err
		}
	}
	if len(elements) == 0 {
		return []store.Store{o.stores[pattern]}, nil
	}
	return matching(ctx, o.stores[pattern], elements)
}

// matching finds the tables in the folders that a pattern's elements lead to.
func matching(ctx context.Context, s store.Store, elements []string) (found []store.Store, _ error) {
	if len(elements) == 0 {
		if isTable, err := lake.HasLog(ctx, s, ""); !isTable {
			return nil, err
		}
		return []store.Store{s}, nil
	}
	objects, err := s.List(ctx, "", false)
	for _, object := range objects {
		name, isFolder := strings.CutSuffix(object.Key, "/")
		if matches, _ := path.Match(elements[0], name); isFolder && matches && !strings.HasPrefix(name, "_") {
			inside, fault := matching(ctx, store.Sub(s, name), elements[1:])
			found, err = append(found, inside...), errors.Join(err, fault)
		}
	}
	return found, err
}

// watched is a table being followed.
type watched struct {
	url, puid string
	table     *delta.Table
	log       *delta.Log // listed once in a run, and only if there is news
}

func (w *watched) measure(ctx context.Context) (h Health, err error) {
	if err := w.table.Refresh(ctx); err != nil {
		return h, err
	}
	h.Path, h.Version = w.url, w.table.Version
	for _, f := range w.table.Files() {
		if h.Files, h.Bytes = h.Files+1, h.Bytes+f.Size; f.Size < SmallFile {
			h.SmallFiles++
		}
	}
	h.LastCommit, err = w.table.LastCommit(ctx)
	return h, err
}

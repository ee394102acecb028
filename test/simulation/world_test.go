package simulation

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

const (
	retention   = 200 * 24 * time.Hour
	largestSkew = 12 * time.Hour // of a collector's clock
)

// world is one schedule's set-up, and what happened in it.
type world struct {
	sabotage
	seed   uint64
	config settings.Lake
	tables []ingest.Table
	// With oneMachine, the lake is on the disk that all share. Otherwise it is a bucket.
	oneMachine bool
	// A wide lake has the otel schema. The others have one column, which is quicker.
	wide, archiving bool
	// An impatient lake checkpoints and cleans up its logs as soon as it may.
	impatient bool
	// A retiring lake moves even the positions of busy writers out of its logs.
	retiring bool
	mirrored bool
	// In an operated lake, someone erases records and promotes an attribute.
	operated  bool
	ranges    ranges
	faultRate float64
	latency   time.Duration

	bucket *vfs.Memory
	shared *machine
	calm   atomic.Bool
	late   sync.WaitGroup // writes that are still on their way

	mu           sync.Mutex
	sent         []*sentRequest
	doors        []*door      // in the order in which they were opened
	history      *xxh3.Hasher // of every operation
	unexplained  []error
	mirrorShowed map[string]int64 // by table: the latest Delta version

	// Only the operator changes these. Victims are the ids that an erasure was begun for.
	// Erased has, by table, those that were there before an erasure that succeeded.
	victims []string
	erased  map[string][]string
	// frozenCopy wakes the operator, if it is idle, when a job freezes as it stores a copy of rows.
	frozenCopy chan struct{}
	// overslept says that an upload which replaces a replica's rows was frozen for longer than an erasure waits.
	// The replica must then be right only after the next replication.
	overslept atomic.Bool
}

func newWorld(seed uint64, s sabotage) (_ *world, err error) {
	w := &world{sabotage: s, seed: seed, bucket: vfs.NewMemory(), shared: newMachine(), history: xxh3.New()}
	d := newDice(seed, "world")
	w.faultRate = pick(d, 0.003, 0.02, 0.06)
	w.latency = pick(d, 10*time.Millisecond, 100*time.Millisecond, 100*time.Millisecond, 8*time.Second)
	w.oneMachine, w.wide, w.archiving = d.oneIn(4), d.oneIn(8), d.oneIn(3)
	w.impatient = d.oneIn(3)
	w.config = settings.Default()
	w.config.Format = pick(d, "delta", "delta", "hive")
	w.config.Ack = pick(d, "journal", "journal", "journal", "commit")
	w.config.Commit.Interval = new(time.Second + d.duration(time.Hour))
	w.config.Commit.Records = int64(1 + d.n(12))
	w.config.Deduplicate = new(pick(d, 0, time.Hour, 1000*time.Hour))
	w.ranges = pick(d, allRanges, allRanges, onlyPrefixes, noRanges)
	w.mirrored, w.mirrorShowed = w.config.Format == "delta" && d.oneIn(4), map[string]int64{}
	w.operated, w.erased = d.oneIn(3) || w.wide && d.oneIn(2), map[string][]string{}
	w.retiring = w.config.Format == "delta" && d.oneIn(2)
	w.frozenCopy = make(chan struct{})
	if s.noNotices { // Only such a world has any.
		w.oneMachine, w.archiving, w.operated = false, true, true
	}
	if s.noRepeatCheck || s.noSavedDigests {
		w.config.Format, w.config.Deduplicate, w.oneMachine, w.impatient = "delta", new(time.Hour), false, true
	}

	id := []settings.Column{{Name: idKey, Type: "path", Path: "attributes['" + idKey + "']"}}
	w.config.Tables = []settings.Table{{Name: "logs"}, {Name: "others", Signals: []string{"metrics", "traces"}}}
	if w.wide {
		w.config.Promote = []settings.Promotion{{Attribute: idKey}}
	} else {
		w.config.Tables = []settings.Table{{Name: "everything", Columns: id}}
	}
	w.config.Tables = append(w.config.Tables, settings.Table{Name: chosenTable, Columns: id, Where: chosenCondition})
	w.tables, err = service.BuildTables(&w.config)
	return w, err
}

func (w *world) String() string {
	return fmt.Sprintf("seed %d (%s, ack %s, one machine %v, wide %v, archiving %v, mirrored %v, operated %v)",
		w.seed, w.config.Format, w.config.Ack, w.oneMachine, w.wide, w.archiving, w.mirrored, w.operated)
}

func (w *world) newActor(name string) *actor {
	a := &actor{dice: newDice(w.seed, name), world: w, name: name, machine: w.shared}
	if !w.oneMachine {
		a.machine = newMachine()
	}
	return a
}

// open returns one of the stores as the process sees it.
func (p *process) open(name string) store.Store {
	if p.world.oneMachine {
		return store.Local(p.disk, "/"+name)
	}
	return store.WithStallLimit(faultyStore{store.Local(p.world.bucket, "/"+name), p})
}

// inspect returns one of the stores as it is.
func (w *world) inspect(name string) store.Store {
	if w.oneMachine {
		return store.Local(w.shared.disk, "/"+name)
	}
	return store.Local(w.bucket, "/"+name)
}

// record adds an event to the history, which is the same in each run of a seed.
func (w *world) record(who, what, outcome string) {
	line := fmt.Sprintln(time.Now().UnixNano(), who, what, outcome)
	w.mu.Lock()
	defer w.mu.Unlock()
	_, _ = w.history.WriteString(line)
	if *showOperations {
		fmt.Print(line)
	}
}

// explanations are the errors to which faults, or a long sleep beside the other processes, may lead.
var explanations = []string{
	errInjected.Error(), "does not answer", "the journal is full", "has not finished writing",
	"the request is not committed yet", "waited too long", "time ran out", "the log was cleaned up while it was read",
	".checkpoint.parquet: file does not exist", // after a false conflict
	".zstd.parquet: file does not exist",       // vacuumed while its reader was frozen
}

// explain notes an error that nothing in the schedule accounts for. Once it is calm, none is accounted for.
func (p *process) explain(what string, err error) {
	if err == nil || p.dead() {
		return
	}
	known := explanations
	if p.world.operated {
		known = slices.Concat(explanations, custodyExplanations)
	}
	for line := range strings.Lines(err.Error()) {
		explained := false
		for _, explanation := range known {
			explained = explained || strings.Contains(line, explanation)
		}
		if !explained || p.world.calm.Load() {
			p.world.fail(fmt.Errorf("%s: %s: %w", p.name, what, err))
			return
		}
	}
}

func (w *world) fail(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unexplained = append(w.unexplained, err)
}

// run plays a schedule, lets everything recover, and returns what broke the promise.
func (w *world) run() error {
	d := newDice(w.seed, "cast")
	var all sync.WaitGroup
	var collectors []*actor
	for i := range 1 + d.n(3) {
		collector := w.newActor(fmt.Sprint("collector", i))
		skew := d.duration(pick(d, 20*time.Minute, 20*time.Minute, largestSkew))
		collector.skew = pick(d, 0, skew, -skew)
		collectors = append(collectors, collector)
		all.Go(func() { collector.collect(6) })
	}
	for i := range 2 {
		all.Go(func() { w.newActor(fmt.Sprint("maintainer", i)).keep(2) })
	}
	for i := 0; i < 2 && w.mirrored; i++ {
		all.Go(func() { w.newActor(fmt.Sprint("publisher", i)).mirror(4) })
	}
	if w.operated {
		all.Go(func() { w.newActor("operator").operate(4) })
	}
	if d.oneIn(2) {
		files := w.newImportFiles(d)
		for i := range 2 + d.n(2) {
			all.Go(func() { w.newActor(fmt.Sprint("importer", i)).importSome(files) })
		}
	}
	all.Wait()
	w.late.Wait()
	w.calm.Store(true)
	w.checkErased("at the end")
	for _, collector := range collectors {
		collector.live(collector.drain)
	}
	if w.operated {
		w.newActor("last operator").live((*process).finishCustody)
	}
	time.Sleep(largestSkew) // The archival job leaves a day alone until that has begun by its own clock.
	w.newActor("last maintainer").live(func(p *process) {
		for range 2 { // The second round must change nothing that the model sees.
			newMaintainer(p).maintain(0)
		}
		if w.mirrored {
			p.publish(p.mirrors())
		}
	})
	return errors.Join(append(w.unexplained, w.check())...)
}

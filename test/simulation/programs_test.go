package simulation

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/ingest/backfill"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/hivetable"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/otlpfile"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// longestStop is far above what any schedule's backlog needs, and far below a freeze.
const longestStop = 20 * time.Minute

// runEngine starts a collector's engine, uses it, and stops it.
func (a *actor) runEngine(p *process, use func(*ingest.Engine)) (started bool) {
	w := a.world
	kept := journal.Options{FS: p.disk, Dir: "/" + a.name, MaxSize: 48 << 10}
	if w.config.AwaitsCommit() {
		kept = ingest.InMemory()
	}
	options := service.EngineOptions(&w.config, w.tables, p.open("lake"), kept)
	core, logged := observer.New(zap.WarnLevel)
	options.Logger, options.RowMemory = zap.New(core), pick(a.dice, 1, 1<<20, 1<<20)
	options.Cores = pick(a.dice, 1, 2, 3)
	for i := range options.Tables {
		w.retireEarly(&options.Tables[i], p.open("lake"), false)
		if w.noTxnCheck {
			options.Tables[i].Sink = forgetfulSink{options.Tables[i].Sink}
		}
		if w.noRepeatCheck {
			options.Tables[i].Sink = trustingSink{options.Tables[i].Sink}
		}
	}
	engine, err := ingest.Start(p.ctx, options)
	if err != nil {
		p.explain("start", err)
		return false
	}
	p.Yield("started")
	use(engine)
	began := time.Now()
	p.explain("stop", engine.Stop(p.ctx))
	if took := time.Since(began); took > longestStop {
		w.fail(fmt.Errorf("%s: the stop took %s", p.name, took))
	}
	p.Yield("stopped")
	for _, line := range logged.All() {
		switch cause, hasCause := line.ContextMap()["cause"].(string); {
		case line.Level >= zap.ErrorLevel:
			w.fail(fmt.Errorf("%s: %s: %s", p.name, line.Message, cause))
		case hasCause:
			p.explain(line.Message, errors.New(cause))
		}
	}
	return true
}

// retireEarly gives a table of a retiring lake a sink that moves positions out of the log as soon as it can.
func (w *world) retireEarly(t *ingest.Table, root store.Store, forImport bool) {
	if w.retiring {
		t.Sink = service.NewTable(&w.config, root, t.Name).NewSink(table.SinkOptions{
			Schema: t.Layout.Schema, Partitions: []string{rows.DateColumn},
			Shared: forImport, Retirement: table.Retirement{Count: 1},
		})
	}
}

// collect sends some requests through one collector, which dies and starts again at random.
func (a *actor) collect(requests int) {
	var unanswered []*sentRequest
	for requests > 0 || len(unanswered) > 0 {
		a.live(func(p *process) {
			resent := unanswered
			unanswered = nil
			started := a.runEngine(p, func(engine *ingest.Engine) {
				own := a.world.openDoor(p, engine)
				defer a.world.closeDoor(own)
				a.world.sendAll(own, resent)
				for requests > 0 && p.sleep(p.ctx, a.duration(pick(a.dice, time.Second, time.Minute, 20*time.Hour))) {
					var fresh []*sentRequest
					for range 1 + a.n(2) {
						requests--
						fresh = append(fresh, a.world.newRequest(a.dice, pick(a.dice, request.Signals...)))
					}
					a.world.sendAll(own, fresh)
					unanswered = append(unanswered, a.world.toResendAfterRestart(fresh)...)
					if a.oneIn(8) {
						p.kill()
					}
				}
			})
			if !started {
				requests--
			}
		})
		if a.oneIn(4) { // Its journal waits, while the other collectors go on and the log is cleaned up.
			time.Sleep(a.duration(40 * time.Hour))
		}
	}
}

// drain commits what a collector has left in its journal.
func (a *actor) drain(p *process) {
	a.runEngine(p, func(engine *ingest.Engine) {
		ctx, cancel := context.WithTimeout(p.ctx, time.Hour)
		defer cancel()
		p.explain("check", engine.Check(ctx))
		p.Yield("checked")
		p.explain("flush", engine.Flush(ctx))
		p.Yield("flushed")
	})
}

// newImportFiles returns the messages of some files of one signal. The last begins as the first does.
func (w *world) newImportFiles(d *dice) (files [][]*sentRequest) {
	signal := pick(d, request.Signals...)
	for i := range 3 {
		var file []*sentRequest
		if i == 2 {
			file = append(file, files[0][:d.n(len(files[0])+1)]...)
		}
		for range 1 + d.n(3) {
			sent := w.newRequest(d, signal)
			sent.imported = true
			file = append(file, sent)
		}
		files = append(files, file)
	}
	return files
}

// importSome imports some of the files, whole or as far as they have grown, while the other importers do.
func (a *actor) importSome(all [][]*sentRequest) {
	for range 1 + a.n(2) {
		var files []backfill.File
		var messages []*sentRequest
		for range 1 + a.n(3) {
			file := pick(a.dice, all...)
			file = file[:pick(a.dice, len(file), 1+a.n(len(file)))]
			files, messages = append(files, a.world.framed(file)), append(messages, file...)
		}
		a.live(func(p *process) {
			p.sleep(p.ctx, pick(a.dice, 1, 1, a.duration(30*time.Hour)))
			err := p.importFiles(files, messages[0].Signal)
			p.explain("import", err)
			p.Yield("imported")
			a.world.mu.Lock()
			defer a.world.mu.Unlock()
			for _, sent := range messages {
				sent.acknowledged = sent.acknowledged || err == nil
			}
		})
	}
}

func (w *world) framed(messages []*sentRequest) backfill.File {
	var data bytes.Buffer
	for _, sent := range messages {
		if err := otlpfile.WriteFramed(&data, sent.Request); err != nil {
			w.fail(err)
		}
	}
	return backfill.File{Name: messages[0].name, Open: func() (*io.SectionReader, func(), error) {
		return io.NewSectionReader(bytes.NewReader(data.Bytes()), 0, int64(data.Len())), func() {}, nil
	}}
}

func (p *process) importFiles(files []backfill.File, signal request.Signal) error {
	w, root := p.world, p.open("lake")
	report := func(name string, problem rows.Problem) { w.fail(fmt.Errorf("table %s: %w", name, problem.Cause)) }
	targets := service.ImportTargets(&w.config, w.tables, root)
	for i := range targets {
		w.retireEarly(&targets[i], root, true)
	}
	importer := backfill.New(p.ctx, root, targets, report)
	importer.Signal = &signal
	outcomes, err := importer.Run(p.ctx, files)
	for _, outcome := range outcomes {
		err = errors.Join(err, outcome.Fault)
	}
	return err
}

// keep runs the background jobs some times, hours apart.
func (a *actor) keep(rounds int) {
	for rounds > 0 {
		a.live(func(p *process) {
			m := newMaintainer(p)
			for ; rounds > 0 && p.sleep(p.ctx, a.duration(15*time.Hour)); rounds-- {
				m.maintain(vector.Day(a.n(2)))
			}
			m.stop()
		})
	}
}

type maintainer struct {
	*process
	root, cold store.Store
	guard      upkeep.Guard
	tables     map[string]table.Table
	leased     map[string]*upkeep.Keeper
	// helping has a second keeper of each table, whose passes overlap with those of the first.
	helping map[string]*upkeep.Keeper
}

const upkeepInterval = 15 * time.Minute

func newMaintainer(p *process) *maintainer {
	m := &maintainer{
		process: p, root: p.open("lake"), cold: p.open("cold"),
		tables: map[string]table.Table{},
		leased: map[string]*upkeep.Keeper{}, helping: map[string]*upkeep.Keeper{},
	}
	if p.world.archiving {
		m.guard = func(ctx context.Context, expired *table.Snapshot) ([]table.File, error) {
			return archive.Archived(ctx, m.cold, expired)
		}
	}
	settings := upkeep.Settings{
		Interval: upkeepInterval, VacuumAfter: table.MinVacuumAge, Retention: retention, Guard: m.guard,
		Policy: upkeep.Policy{TargetSize: pick[int64](p.dice, 1<<20, 2<<20), All: p.oneIn(2)},
		// With a share of one byte, three merges are a backlog.
		Share: pick[int64](p.dice, 0, 1, 1), Cores: pick(p.dice, 1, 3), Vacuums: make(chan struct{}, 1),
	}
	for _, t := range p.world.tables {
		ref := service.TableFormat(&p.world.config).Ref(t.Name)
		m.tables[t.Name] = laketable.New(m.root, ref, 0)
		m.leased[t.Name] = upkeep.NewKeeper(p.ctx, m.root, ref, settings)
		m.helping[t.Name] = upkeep.NewKeeper(p.ctx, m.root, ref, settings)
	}
	return m
}

func (m *maintainer) stop() {
	for _, t := range m.world.tables {
		m.explain("release", m.leased[t.Name].Release(m.ctx))
		m.explain("release", m.helping[t.Name].Release(m.ctx))
	}
}

// impatient makes a table checkpoint and clean up its log as soon as it may.
func impatient(s *delta.Snapshot) (*delta.Change, error) {
	return withProperties(s, map[string]string{
		"delta.checkpointInterval":   "4",
		"delta.logRetentionDuration": "interval 0 seconds",
	}), nil
}

// withProperties returns the change that sets a table's properties, or nil if it has a checkpoint interval already.
func withProperties(s *delta.Snapshot, properties map[string]string) *delta.Change {
	if !s.Exists() || s.Metadata.Configuration["delta.checkpointInterval"] != "" {
		return nil
	}
	metadata := s.Metadata
	metadata.Configuration = properties
	return &delta.Change{Operation: "SET TBLPROPERTIES", Metadata: &metadata}
}

// maintain runs each background job once. It archives up to so many days ago.
func (m *maintainer) maintain(daysAgo vector.Day) {
	w, ctx := m.world, m.ctx
	if w.archiving {
		last := vector.DayOf(time.Now()) - daysAgo
		job := archive.Job{From: m.root, To: m.cold, Workspace: "w", Last: last, FileSize: 1 << 20}
		for _, t := range w.tables {
			job.Tables = append(job.Tables, t.Name)
		}
		_, err := job.Run(ctx)
		m.explain("archive", err)
		w.checkErased("after the archival job of " + m.name)
		_, err = archive.Replicate(ctx, m.cold, m.open("replica"), "w", nil)
		m.explain("replicate", err)
		w.checkErased("after the replication of " + m.name)
	}
	for _, t := range w.tables {
		if service.TableFormat(&w.config) == table.Hive {
			m.explain("index", hivetable.New(m.root, table.Hive.Ref(t.Name)).UpdateIndex(ctx))
			continue
		}
		if w.impatient {
			_, err := delta.NewTable(store.Sub(m.root, t.Name)).Commit(ctx, impatient)
			m.explain("set properties", err)
		}
		if m.oneIn(3) {
			m.keepWithoutLease(m.tables[t.Name], iceberg.New(m.root, table.Delta.Ref(t.Name)))
		} else {
			m.keepTogether(m.leased[t.Name], m.helping[t.Name])
		}
	}
}

// keepWithoutLease works as a command does, or a collector of the first release.
func (m *maintainer) keepWithoutLease(kept table.Table, mirror *iceberg.Mirror) {
	_, err := upkeep.Expire(m.ctx, kept, retention, m.guard)
	m.explain("expire", err)
	versioned, isVersioned := kept.(table.Versioned)
	if !isVersioned {
		m.explain("index", kept.(table.Indexed).UpdateIndex(m.ctx))
		return
	}
	_, err = upkeep.Compact(m.ctx, versioned, upkeep.Policy{TargetSize: 1 << 20, All: m.oneIn(2)}, nil)
	m.explain("compact", err)
	_, err = versioned.Vacuum(m.ctx, table.Vacuum{Age: table.MinVacuumAge, Mirrored: mirror.ForVacuum(false)})
	m.explain("vacuum", err)
}

// keepTogether often lets a second keeper make its passes while the first is in the middle of one.
func (m *maintainer) keepTogether(first, second *upkeep.Keeper) {
	var both sync.WaitGroup
	if delay := m.duration(40 * m.world.latency); m.oneIn(2) {
		both.Go(func() {
			m.sleep(m.ctx, 1+delay)
			m.Yield("second keeper")
			m.keepWithLease(second)
		})
	}
	m.keepWithLease(first)
	both.Wait()
}

// keepWithLease makes a few passes. Once it is calm, it makes enough to outlast a dead holder's lease.
func (m *maintainer) keepWithLease(kept *upkeep.Keeper) {
	defer func() {
		_, err := kept.Wait()
		m.Yield("vacuumed")
		m.explain("vacuum", err)
	}()
	for range 7 {
		_, err := kept.Pass(m.ctx)
		m.explain("upkeep", err)
		if !m.world.calm.Load() && m.oneIn(3) || !m.sleep(m.ctx, upkeepInterval) {
			return
		}
		m.Yield("next pass")
	}
}

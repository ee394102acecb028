package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/archive"
	"github.com/otel-lakehouse/lakehouse/internal/delta"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/journal"
	"github.com/otel-lakehouse/lakehouse/internal/lake"
	"github.com/otel-lakehouse/lakehouse/internal/mapping"
	"github.com/otel-lakehouse/lakehouse/internal/request"
	"github.com/otel-lakehouse/lakehouse/internal/rows"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/settings"
	"github.com/otel-lakehouse/lakehouse/internal/store"
	"github.com/otel-lakehouse/lakehouse/internal/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/vector"
	"github.com/otel-lakehouse/lakehouse/internal/vfs"
)

// sabotage takes a safeguard out, to show that the model notices.
type sabotage struct{ noSync, noTxnCheck bool }

const (
	recordsPerRequest = 3
	retention         = 10 * 24 * time.Hour
)

type world struct {
	*dice
	sabotage
	config settings.Lake
	tables []settings.BuiltTable
	// With oneMachine, the lake is on the disk that the collectors share. Otherwise it is a bucket.
	oneMachine, archiving bool
	bucket                *vfs.Memory
	machines              []*machine

	mu   sync.Mutex
	sent map[string]*sentRequest
}

type sentRequest struct{ acknowledged, expired bool }

// machine is a disk and the processes that use it.
type machine struct {
	mu      sync.Mutex
	disk    *vfs.Memory
	power   context.Context
	cut     context.CancelFunc
	running int
	back    chan struct{} // closed when the power is back
}

func newMachine() *machine {
	m := &machine{disk: vfs.NewMemory(), back: make(chan struct{})}
	m.power, m.cut = context.WithCancel(context.Background())
	return m
}

// live runs one process on a machine. If it dies, that may have been a power cut.
func (w *world) live(m *machine, program func(*process, vfs.FS)) {
	m.mu.Lock()
	for m.power.Err() != nil {
		back := m.back
		m.mu.Unlock()
		<-back
		m.mu.Lock()
	}
	p := &process{dice: w.dice}
	p.ctx, p.kill = context.WithCancel(m.power)
	m.running++
	disk := m.disk
	m.mu.Unlock()

	program(p, faultyFS{disk, p, w.noSync})

	m.mu.Lock()
	defer m.mu.Unlock()
	if p.ctx.Err() != nil && w.n(2) == 0 {
		m.cut()
	}
	p.kill()
	if m.running--; m.running == 0 && m.power.Err() != nil {
		m.disk = m.disk.AfterPowerCut(func(unsynced int) int { return w.n(2) * w.n(unsynced+1) })
		m.power, m.cut = context.WithCancel(context.Background())
		close(m.back)
		m.back = make(chan struct{})
	}
}

func newWorld(seed uint64, s sabotage) (_ *world, err error) {
	w := &world{dice: &dice{rng: rand.New(rand.NewPCG(seed, 0))}, sabotage: s, bucket: vfs.NewMemory(), sent: map[string]*sentRequest{}}
	w.rate, w.oneMachine, w.archiving = []float64{0.003, 0.02, 0.06}[w.n(3)], w.n(4) == 0, w.n(3) == 0
	w.config = settings.Default()
	w.config.Schema, w.config.Format = "spotflow", []string{"delta", "delta", "hive"}[w.n(3)]
	w.config.Ack = []string{"journal", "journal", "journal", "commit"}[w.n(4)]
	w.config.Commit.Interval, w.config.Commit.Records = new(time.Second+w.duration(time.Hour)), int64(1+w.n(12))
	w.config.Deduplicate = time.Duration(w.n(2)) * 1000 * time.Hour
	body := []mapping.Column{{Name: "otel_body", Type: "path", Path: "body"}}
	w.config.Tables = []settings.Table{{Name: "logs"}, {Name: "firsts", Signals: []string{"logs"}, Columns: body}}
	if !w.archiving { // Only the summaries need a whole schema, and a narrow one is quicker.
		w.config.Tables[0].Columns = body
	}
	if w.tables, err = w.config.BuildTables(); err != nil {
		return nil, err
	}
	w.tables[1].Layout.Where = func(r *rows.Row) bool { return r.Log.Flags() == 1 }
	for range 4 {
		if w.machines = append(w.machines, newMachine()); w.oneMachine {
			w.machines[len(w.machines)-1] = w.machines[0]
		}
	}
	return w, nil
}

// open returns one of the stores as a process sees it, or, with no process, as it is.
func (w *world) open(name string, p *process, disk vfs.FS) store.Store {
	switch {
	case w.oneMachine && p == nil:
		return store.Local(w.machines[0].disk, "/"+name)
	case w.oneMachine:
		return store.Local(disk, "/"+name)
	case p == nil:
		return store.Local(w.bucket, "/"+name)
	}
	return faultyStore{store.Local(w.bucket, "/"+name), p}
}

func (w *world) start(collector int, p *process, disk vfs.FS) (*ingest.Engine, error) {
	kept := journal.Options{FS: disk, Dir: fmt.Sprint("/journal-", collector), MaxSize: 2 << 10}
	if w.config.AwaitsCommit() {
		kept = ingest.InMemory()
	}
	options := service.EngineOptions(&w.config, w.tables, w.open("lake", p, disk), kept)
	options.Logger, options.RowMemory = zap.NewNop(), []int{1, 1 << 20}[w.n(2)]
	for i := range options.Tables {
		if w.noTxnCheck {
			options.Tables[i].Sink = forgetfulSink{options.Tables[i].Sink}
		}
	}
	return ingest.Start(options)
}

// forgetfulSink hides how far the writer has come.
type forgetfulSink struct{ lake.Sink }

func (forgetfulSink) Position(context.Context, string) (int64, error) { return 0, nil }

func (s forgetfulSink) Draft(day vector.Day, retry lake.Retry) lake.Draft {
	return forgetfulDraft{s.Sink.Draft(day, retry), s.Sink}
}

type forgetfulDraft struct {
	lake.Draft
	sink lake.Sink
}

func (d forgetfulDraft) Commit(ctx context.Context, step lake.Step) (lake.Receipt, error) {
	step.From, _ = d.sink.Position(ctx, step.Writer)
	return d.Draft.Commit(ctx, step)
}

func (w *world) newRequest() (*request.Request, *sentRequest) {
	w.mu.Lock()
	defer w.mu.Unlock()
	name, model := fmt.Sprint("r", len(w.sent)), &sentRequest{expired: w.n(6) == 0}
	w.sent[name] = model
	r := request.New(request.Logs)
	at := r.AppendScope("", "")
	for i := range recordsPerRequest {
		at.AppendEmpty()
		at.Log.Body().SetStr(fmt.Sprint(name, "/", i))
		if at.Log.SetTimestamp(pcommon.NewTimestampFromTime(time.Now())); model.expired {
			at.Log.SetTimestamp(pcommon.NewTimestampFromTime(time.Now().Add(-2 * retention)))
		}
	}
	if len(w.sent)%2 == 1 { // r0, r2 and so on have one record for the second table.
		at.ScopeLogs.LogRecords().At(0).SetFlags(1)
	}
	return r, model
}

// collect sends some requests through one collector, which dies and starts again at random.
func (w *world) collect(collector, requests int) {
	for requests > 0 {
		w.live(w.machines[collector], func(p *process, disk vfs.FS) {
			engine, err := w.start(collector, p, disk)
			if err != nil {
				requests--
				return
			}
			for requests > 0 && p.sleep(w.duration([]time.Duration{time.Second, time.Minute, 20 * time.Hour}[w.n(3)])) {
				var senders sync.WaitGroup
				for range 1 + w.n(2) {
					requests--
					senders.Go(func() { w.send(p, engine) })
				}
				if senders.Wait(); w.n(8) == 0 {
					p.kill()
				}
			}
			_ = engine.Stop(p.ctx)
		})
	}
}

func (w *world) send(p *process, engine *ingest.Engine) {
	r, model := w.newRequest()
	for range 1 + w.n(2) {
		r.Envelope = request.NewEnvelope()
		ctx, cancel := context.WithTimeout(p.ctx, 2*time.Hour)
		model.acknowledged = engine.Accept(ctx, r) == nil || model.acknowledged
		if cancel(); w.config.Deduplicate == 0 || !model.acknowledged {
			break // Only with deduplication may a sender resend.
		}
	}
}

// impatient makes a table checkpoint and clean up its log as soon as it may.
func impatient(s *delta.Snapshot) (*delta.Change, error) {
	if !s.Exists() || s.Metadata.Configuration["delta.checkpointInterval"] != "" {
		return nil, nil
	}
	metadata := s.Metadata
	metadata.Configuration = map[string]string{"delta.checkpointInterval": "3", "delta.logRetentionDuration": "interval 0 seconds"}
	return &delta.Change{Operation: "SET TBLPROPERTIES", Metadata: &metadata}, nil
}

// maintain runs each background job once.
func (w *world) maintain(p *process, disk vfs.FS, logs map[string]*delta.Table, lastDay vector.Day) error {
	ctx, root, cold := p.ctx, w.open("lake", p, disk), w.open("cold", p, disk)
	var faults []error
	var guard upkeep.Guard
	if w.archiving {
		_, archived := (&archive.Job{From: root, To: cold, Workspace: "w", Tables: []string{"logs", "firsts"}, Last: lastDay, FileSize: 1 << 20}).Run(ctx)
		_, replicated := archive.Replicate(ctx, cold, w.open("replica", p, disk), "w", nil)
		faults = append(faults, archived, replicated)
		guard = func(ctx context.Context, t *lake.Table, expired []lake.File) ([]lake.File, error) {
			return archive.Archived(ctx, cold, t, expired)
		}
	}
	for _, t := range w.tables {
		if w.config.TableFormat() == lake.Hive {
			break
		}
		if logs[t.Name] == nil {
			logs[t.Name] = delta.NewTable(store.Sub(root, t.Name))
		}
		table := logs[t.Name]
		_, changed := table.Commit(ctx, impatient)
		_, expired := upkeep.Expire(ctx, table, retention, guard)
		_, compacted := upkeep.Compact(ctx, table, upkeep.Policy{TargetSize: 1 << 20, All: w.n(2) == 0}, nil)
		_, vacuumed := upkeep.Vacuum(ctx, table, lake.MinVacuumAge, nil)
		faults = append(faults, changed, expired, compacted, vacuumed)
	}
	return errors.Join(faults...)
}

func (w *world) keep(m *machine, rounds int) {
	for rounds > 0 {
		w.live(m, func(p *process, disk vfs.FS) {
			logs := map[string]*delta.Table{}
			for ; rounds > 0 && p.sleep(time.Duration(1+w.n(2))*5*time.Hour); rounds-- {
				_ = w.maintain(p, disk, logs, vector.DayOf(time.Now())-vector.Day(w.n(2)))
			}
		})
	}
}

// run plays a schedule, lets everything recover, and returns what broke the promise.
func (w *world) run() error {
	collectors := 1 + w.n(3)
	var all sync.WaitGroup
	for collector := range collectors {
		all.Go(func() { w.collect(collector, 8) })
	}
	for range 2 {
		all.Go(func() { w.keep(w.machines[3], 3) })
	}
	all.Wait()
	w.calm()
	w.late.Wait()
	var faults []error
	for collector := range collectors {
		w.live(w.machines[collector], func(p *process, disk vfs.FS) {
			engine, err := w.start(collector, p, disk)
			if err == nil {
				ctx, cancel := context.WithTimeout(p.ctx, time.Minute)
				defer cancel()
				err = errors.Join(engine.Check(ctx), engine.Flush(ctx), engine.Stop(ctx))
			}
			faults = append(faults, err)
		})
	}
	w.live(w.machines[3], func(p *process, disk vfs.FS) {
		for range 2 { // The second round must change nothing that the model sees.
			faults = append(faults, w.maintain(p, disk, map[string]*delta.Table{}, vector.DayOf(time.Now())))
		}
	})
	return errors.Join(append(faults, w.check())...)
}

package upkeep

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

// These come from the benchmarks of real spans. A join is charged as much as a sort.
const (
	mergeTimePerSpan = 4400 * time.Nanosecond
	bytesPerSpan     = 26
	requestTime      = 50 * time.Millisecond
)

// fleet is some collectors that write spans to one table. Their log, leases and claims are real, in a store that
// takes requestTime over each request. Their data files exist only in the log, and a merge only takes its time.
type fleet struct {
	collectors, cores int
	spansPerSecond    int64
	commitEvery       time.Duration
	duration          time.Duration
	// deaths is how many of the collectors stop their upkeep halfway, without giving up a lease.
	deaths int

	root                   store.Store
	written, begun, landed atomic.Int64 // spans, and merges
}

// seeded is the chance.Source of one collector.
type seeded struct {
	mu     sync.Mutex
	random *rand.ChaCha8
}

func (s *seeded) Yield(string) {}

func (s *seeded) Fill(p []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = s.random.Read(p)
}

// remote delays each request, and refuses all once its collector has died.
type remote struct {
	store.Store
	life context.Context
}

func (s remote) after(request func() error) error {
	time.Sleep(requestTime)
	if err := s.life.Err(); err != nil {
		return err
	}
	return request()
}

func (s remote) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	time.Sleep(requestTime)
	return s.Store.Read(ctx, key, offset, length)
}

func (s remote) List(ctx context.Context, folder string, deep bool) ([]store.Object, error) {
	time.Sleep(requestTime)
	return s.Store.List(ctx, folder, deep)
}

func (s remote) Create(ctx context.Context, key string, content store.Content) error {
	return s.after(func() error { return s.Store.Create(ctx, key, content) })
}

func (s remote) Put(ctx context.Context, key string, content store.Content) error {
	return s.after(func() error { return s.Store.Put(ctx, key, content) })
}

func (s remote) Delete(ctx context.Context, key string) error {
	return s.after(func() error { return s.Store.Delete(ctx, key) })
}

// modelled is a table whose merges take their time, and write nothing.
type modelled struct {
	table.Versioned
	*fleet
}

func (m modelled) Fork() table.Versioned { return modelled{m.Versioned.Fork(), m.fleet} }

func (m modelled) Stage(ctx context.Context, r table.Rewrite) (table.Staged, error) {
	m.begun.Add(1)
	began := time.Now()
	spans, _ := table.RowsOf(r.Inputs)
	time.Sleep(time.Duration(spans) * mergeTimePerSpan)
	output := r.Inputs[len(r.Inputs)-1]
	output.Key = chance.UUID(ctx).String()
	output.Path, output.Size, output.StatsJSON = output.Key, table.SizeOf(r.Inputs), statsOf(spans)
	output.Tier, output.Joined = r.Tier, r.Join
	return table.Staged{Inputs: r.Inputs, Output: &output, Began: began}, ctx.Err()
}

func (m modelled) CommitStaged(ctx context.Context, staged []table.Staged) ([]error, error) {
	refusals, err := m.Versioned.CommitStaged(ctx, staged)
	for _, refusal := range refusals {
		if refusal == nil {
			m.landed.Add(1)
		}
	}
	return refusals, err
}

func statsOf(spans int64) string { return fmt.Sprintf(`{"numRecords":%d}`, spans) }

func (f *fleet) write(ctx context.Context, t *testing.T, name string, end time.Time) {
	log := delta.NewTable(store.Sub(remote{f.root, ctx}, "t"))
	last := time.Now()
	for position := int64(1); time.Now().Before(end); position++ {
		time.Sleep(f.commitEvery*3/4 + chance.Below(ctx, f.commitEvery/2))
		spans := int64(time.Since(last).Seconds() * float64(f.spansPerSecond) / float64(f.collectors))
		last = time.Now()
		today := new(vector.DayOf(last).String())
		add := &delta.Add{
			Path: fmt.Sprint(name, "-", position), Size: spans * bytesPerSpan, Stats: statsOf(spans),
			ModificationTime: last.UnixMilli(), PartitionValues: map[string]*string{"otel_date": today},
			Tags: map[string]*string{"lakehouse.ingestDate": today},
		}
		_, err := log.Commit(ctx, func(*delta.Snapshot) (*delta.Change, error) {
			return &delta.Change{Add: []*delta.Add{add}, Txns: map[string]int64{name: position}}, nil
		})
		require.NoError(t, err)
		require.NoError(t, log.CheckpointIfDue(ctx))
		f.written.Add(spans)
	}
}

// keep makes passes as the service does, with the default settings.
func (f *fleet) keep(ctx context.Context, t *testing.T, end time.Time) {
	const interval = 5 * time.Minute
	k := NewKeeper(ctx, remote{f.root, ctx}, table.Delta.Ref("t"), Settings{
		Interval: interval, Policy: Policy{TargetSize: 256 << 20, Quiet: 2 * interval},
		VacuumAfter: 7 * 24 * time.Hour, Cores: f.cores,
	})
	k.table = modelled{k.table.(table.Versioned), f}
	time.Sleep(chance.Below(ctx, interval))
	for time.Now().Before(end) && ctx.Err() == nil {
		done, err := k.Pass(ctx)
		require.True(t, err == nil || ctx.Err() != nil, err)
		if !done.Behind {
			time.Sleep(interval - chance.Below(ctx, interval/4))
		}
	}
	_, _ = k.Wait()
}

// run checks that the files which wait to be sorted stay level, that few merges are wasted, and that no span is lost.
func (f *fleet) run(t *testing.T) {
	f.root = tabletest.Memory()
	tabletest.Append(t, f.root, "t", row{vector.DayOf(time.Now()), "a"})
	end := time.Now().Add(f.duration)
	var running sync.WaitGroup
	for i := range f.collectors {
		ctx := chance.With(t.Context(), &seeded{random: rand.NewChaCha8([32]byte{byte(i)})})
		running.Go(func() { f.write(ctx, t, fmt.Sprint("collector", i), end) })
		life, die := context.WithCancel(ctx)
		defer die()
		if i < f.deaths {
			time.AfterFunc(f.duration/2, die)
		}
		running.Go(func() { f.keep(life, t, end) })
	}
	var waiting []int // each minute
	for observed := tableOf(f.root); time.Now().Before(end); time.Sleep(time.Minute) {
		s, err := observed.Snapshot(t.Context(), table.View{})
		require.NoError(t, err)
		waiting = append(waiting, len(table.Select(s.Files, isUnsorted)))
	}
	running.Wait()

	var peaks []int
	for quarter := range slices.Chunk(waiting, len(waiting)/4) {
		peaks = append(peaks, slices.Max(quarter))
	}
	files := tabletest.Open(t, f.root, "t").Files
	begun, wasted := f.begun.Load(), f.begun.Load()-f.landed.Load()
	t.Logf("most unsorted files in each quarter: %v; %d files in the end; %d of %d merges wasted",
		peaks, len(files), wasted, begun)
	spans, _ := table.RowsOf(files)
	require.Equal(t, f.written.Load()+1, spans)
	require.Less(t, 10*wasted, begun)
	inTenMinutes := f.collectors * int(10*time.Minute/f.commitEvery)
	require.Less(t, peaks[3], inTenMinutes)
}

func TestAFleetKeepsPaceWithADayThatNoCoreCould(t *testing.T) {
	for name, f := range map[string]*fleet{
		"collectors": {collectors: 8, cores: 1},
		"cores":      {collectors: 1, cores: 6},
		"deaths":     {collectors: 8, cores: 2, deaths: 4},
	} {
		f.spansPerSecond, f.duration = 600_000, time.Hour
		f.commitEvery = time.Duration(f.collectors) * 5 * time.Second
		t.Run(name, func(t *testing.T) { synctest.Test(t, f.run) })
	}
}

// TestThirtyTwoCollectors is a benchmark in simulated time, which testing/synctest offers only to tests.
func TestThirtyTwoCollectors(t *testing.T) {
	if flag.Lookup("test.bench").Value.String() == "" {
		t.Skip("this runs only together with -bench")
	}
	f := &fleet{collectors: 32, cores: 1, spansPerSecond: 1_000_000, commitEvery: 20 * time.Second}
	f.duration = 2 * time.Hour
	synctest.Test(t, f.run)
}

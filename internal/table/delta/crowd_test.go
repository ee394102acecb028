package delta

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// distant counts reads, and takes its time over reads and creates.
type distant struct {
	store.Store
	delay time.Duration
	reads atomic.Int64
}

func (d *distant) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	d.reads.Add(1)
	time.Sleep(d.delay)
	return d.Store.Read(ctx, key, offset, length)
}

func (d *distant) Create(ctx context.Context, key string, content store.Content) error {
	time.Sleep(d.delay)
	return d.Store.Create(ctx, key, content)
}

// writers are some Tables on one table. Each has its number for its txn's name.
type writers []*Table

func newWriters(t *testing.T, s store.Store, size int, properties map[string]string) (c writers) {
	commit(t, NewTable(s), "first", properties)
	for range size {
		c = append(c, NewTable(s))
	}
	return c
}

// add makes one writer add a file, and count up its txn.
func (c writers) add(ctx context.Context, writer int) (conflicts int, _ error) {
	return c[writer].Commit(ctx, func(s *Snapshot) (*Change, error) {
		name := fmt.Sprint(writer)
		next := s.Txns[name].Version + 1
		return &Change{Add: []*Add{{Path: fmt.Sprint(name, "-", next)}}, Txns: map[string]int64{name: next}}, nil
	})
}

func (c writers) takeTurns(t *testing.T, rounds int) {
	for i := range rounds * len(c) {
		_, err := c.add(t.Context(), i%len(c))
		require.NoError(t, err)
	}
}

func TestAWriterAmongEightReadsTheOthersEntriesInOneRoundTrip(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &distant{Store: memory(), delay: 50 * time.Millisecond}
		c := newWriters(t, s, 8, nil)
		c.takeTurns(t, 4)
		s.reads.Store(0)
		began := time.Now()
		c.takeTurns(t, 1)
		// Seven entries and the missing one after them, and the check of the head before and after the create.
		require.EqualValues(t, 8*10, s.reads.Load())
		require.Equal(t, 8*4*s.delay, time.Since(began))
		require.Len(t, paths(t, s), 1+5*8)
	})
}

func TestALoneWriterDoesNotReadAhead(t *testing.T) {
	s := &distant{Store: memory()}
	c := newWriters(t, s, 1, nil)
	c.takeTurns(t, 5)
	s.reads.Store(0)
	c.takeTurns(t, 1)
	require.EqualValues(t, 3, s.reads.Load())
}

// A release wrote recaps, which told what the entries before had done. They are passed over, whatever they say.
func TestAStoredRecapIsIgnored(t *testing.T) {
	s := memory()
	c := newWriters(t, s, 2, nil)
	c.takeTurns(t, 1)
	const recap = `{"commitInfo":{"lakehouseRecap":` +
		`{"format":1,"after":0,"files":7,"txns":{"1":{"version":9,"entry":2}}}}}`
	put(t, s, EntryKey(3), recap, `{"txn":{"appId":"2","version":5}}`)
	require.NoError(t, c[0].Refresh(t.Context()))
	require.EqualValues(t, 1, c[0].Txns["1"].Version)
	require.EqualValues(t, 5, c[0].Txns["2"].Version)
	require.Equal(t, 3, c[0].FileCount())
}

func positions(s *Snapshot) map[string]int64 {
	found := map[string]int64{}
	for app, txn := range s.Txns {
		found[app] = txn.Version
	}
	return found
}

func TestAWriterThatReadsAheadMissesNoEntry(t *testing.T) {
	ctx, s, dice := t.Context(), memory(), rand.New(rand.NewPCG(1, 2))
	c, whole := newWriters(t, s, 6, nil), NewTable(s)
	change := func(plan func(*Snapshot) *Change) {
		_, err := whole.Commit(ctx, func(s *Snapshot) (*Change, error) { return plan(s), nil })
		require.NoError(t, err)
	}
	for step := range 600 {
		switch dice.IntN(40) {
		case 0: // Another engine, or the first release, moves a txn.
			put(t, s, EntryKey(whole.Version+1), fmt.Sprintf(`{"txn":{"appId":"0","version":%d}}`, 1000*step))
		case 1:
			change(func(s *Snapshot) *Change {
				return &Change{Metadata: new(s.Metadata.WithProperty("step", fmt.Sprint(step)))}
			})
		case 2:
			change(func(s *Snapshot) *Change { return &Change{Remove: s.Files()[:s.FileCount()/2]} })
		case 3: // An import sets more txns than a crowd has writers.
			marks := map[string]int64{}
			for mark := range crowdReach + 1 {
				marks[fmt.Sprint("mark", mark)] = int64(step)
			}
			change(func(*Snapshot) *Change { return &Change{Txns: marks} })
		}
		writer := min(dice.IntN(len(c)), dice.IntN(len(c))) // Some commit seldom.
		_, err := c.add(ctx, writer)
		require.NoError(t, err)
		require.NoError(t, whole.Refresh(ctx))
		require.Equal(t, whole.Version, c[writer].Version)
		require.Equal(t, positions(whole.Snapshot), positions(c[writer].Snapshot))
		require.Equal(t, whole.Metadata, c[writer].Metadata)
		require.Equal(t, whole.Files(), c[writer].Files())
	}
}

func TestAWriterInACrowdSeesANewProtocol(t *testing.T) {
	s := memory()
	c := newWriters(t, s, 8, nil)
	c.takeTurns(t, 3)
	put(t, s, EntryKey(c[7].Version+1), protocolLine)
	c[1:].takeTurns(t, 1)
	require.NoError(t, c[0].Refresh(t.Context()))
	require.Equal(t, []string{"v2Checkpoint"}, c[0].Protocol.WriterFeatures)
}

func TestAWriterDoesNotReadOnIntoATableThatWasMadeAnew(t *testing.T) {
	s, other := memory(), memory()
	old, anew := newWriters(t, s, 8, nil), newWriters(t, other, 8, nil)
	old.takeTurns(t, 3)
	anew.takeTurns(t, 4)
	old[0].Store = other
	require.NoError(t, old[0].Refresh(t.Context()))
	require.Equal(t, anew[0].Metadata.ID, old[0].Metadata.ID)
}

func TestOneWriterOfACrowdWritesEachCheckpoint(t *testing.T) {
	ctx := t.Context()
	c := newWriters(t, memory(), 8, map[string]string{"delta.checkpointInterval": "50"})
	var begun []int64
	for i := range 180 {
		writer := c[i%len(c)]
		_, err := c.add(ctx, i%len(c))
		require.NoError(t, err)
		write := writer.DueCheckpoint()
		if write == nil {
			continue
		}
		begun = append(begun, writer.Version)
		if writer.Version != 100 { // That one's writer dies.
			require.NoError(t, write(ctx))
		}
	}
	require.Equal(t, []int64{50, 75, 100, 125, 150, 175}, begun)
	log, err := listWhole(ctx, c[0].Store)
	require.NoError(t, err)
	var written []int64
	for _, checkpoint := range log.checkpoints {
		written = append(written, checkpoint.version)
	}
	require.Equal(t, []int64{50, 125, 150}, written)
	require.Len(t, paths(t, c[0].Store), 181)
}

// seeded is a chance.Source that keeps goroutines of different seeds from acting at the same instant.
type seeded struct {
	*rand.ChaCha8
	lag time.Duration
}

func (s seeded) Fill(p []byte) { _, _ = s.Read(p) }
func (s seeded) Yield(string)  { time.Sleep(s.lag) }

func TestWritersThatCommitAtTheSameInstantLearnToTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &distant{Store: memory(), delay: 50 * time.Millisecond}
		c := newWriters(t, s, 8, nil)
		var sources []seeded
		for i := range c {
			sources = append(sources, seeded{rand.NewChaCha8([32]byte{byte(i)}), time.Duration(i)})
		}
		collide := func(rounds int) int64 {
			var lost atomic.Int64
			for range rounds {
				time.Sleep(30 * time.Second)
				var running sync.WaitGroup
				for i, source := range sources {
					running.Go(func() {
						source.Yield("")
						conflicts, err := c.add(chance.With(t.Context(), source), i)
						require.NoError(t, err)
						lost.Add(int64(conflicts))
					})
				}
				running.Wait()
			}
			return lost.Load()
		}
		require.GreaterOrEqual(t, collide(1), int64(7))
		collide(19)
		require.Less(t, collide(30), int64(30*8/4), "without turns, at least seven of each eight lose")
		require.Len(t, paths(t, s), 1+50*8)
	})
}

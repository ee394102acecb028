package digests

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

const window = 10 * time.Minute

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func requestAt(number int, accepted time.Time) table.Request {
	return table.Request{
		Digest: xxh3.Hash128(binary.AppendVarint(nil, int64(number))).Bytes(), Accepted: accepted,
	}
}

type row struct {
	N int64 `json:"n"`
}

// writer commits requests that have no rows.
type writer struct {
	*Index
	name       string
	savesEvery int64         // versions
	window     time.Duration // of its last search
}

func newWriter(folder store.Store, name string) *writer {
	return &writer{Index: Follow(delta.NewTable(folder)), name: name, savesEvery: 5}
}

// commit returns the places of the repeats, and commits only if there are none.
func (w *writer) commit(t *testing.T, requests ...table.Request) (repeats []int) {
	search := w.NewSearch(requests, window)
	_, err := w.log.Commit(t.Context(), func(s *delta.Snapshot) (_ *delta.Change, err error) {
		repeats, err = search.Repeats(t.Context())
		if err != nil || len(repeats) > 0 {
			return nil, err
		}
		change := &delta.Change{Info: Info(requests), Txns: map[string]int64{w.name: s.Txns[w.name].Version + 1}}
		maps.Copy(change.Txns, w.Txns(len(requests) > 0))
		if !s.Exists() {
			change.Metadata, err = delta.NewMetadata(t.Context(), nil, nil).WithColumns(vector.SchemaOf[row]())
		}
		return change, err
	})
	require.NoError(t, err)
	w.window = search.Window()
	if len(repeats) > 0 {
		return repeats
	}
	w.Trim()
	if (w.log.Version+1)%w.savesEvery == 0 {
		save, err := w.PrepareSave(t.Context())
		require.NoError(t, err)
		require.NoError(t, save(t.Context()))
	}
	return nil
}

func newFolder() store.Store { return store.Local(vfs.NewMemory(), "/t") }

func deleteHistory(t *testing.T, folder store.Store) {
	log := delta.NewTable(folder)
	require.NoError(t, log.Refresh(t.Context()))
	require.NoError(t, log.Checkpoint(t.Context())) // as another engine would
	log.Preserve = SaveBefore
	_, err := log.DeleteHistory(t.Context(), func(int64, int64) {})
	require.NoError(t, err)
}

func TestASearchAgreesWithAListOfAllRequests(t *testing.T) {
	for seed := range uint64(12) {
		dice, folder := rand.New(rand.NewPCG(seed, 0)), newFolder()
		writers := []*writer{newWriter(folder, "a"), newWriter(folder, "b"), newWriter(folder, "c")}
		var all []table.Request
		now, found := noon, 0
		for step := range 150 {
			now = now.Add(time.Duration(dice.Int64N(int64(4 * time.Minute))))
			w := writers[dice.IntN(len(writers))]
			switch dice.IntN(25) {
			case 0:
				*w = *newWriter(folder, w.name) // a restart
			case 1:
				now = now.Add(20 * time.Hour)
			case 2:
				if step > 0 {
					deleteHistory(t, folder)
				}
			}
			// Some commits come from a journal that is drained late, or from a clock that is far ahead.
			at := now
			if len(all) > 0 && dice.IntN(4) == 0 {
				at = all[dice.IntN(len(all))].Accepted.Add(time.Duration(dice.Int64N(int64(4*window))) - 2*window)
			} else if dice.IntN(20) == 0 {
				at = now.AddDate(14, 0, 0)
			}
			var requests []table.Request
			var want []int
			for place := range 1 + dice.IntN(3) {
				r := requestAt(dice.IntN(30), at.Truncate(time.Millisecond))
				requests = append(requests, r)
				if slices.ContainsFunc(all, func(old table.Request) bool {
					return old.Digest == r.Digest && old.Accepted.Sub(r.Accepted).Abs() < window
				}) {
					want = append(want, place)
				}
			}
			require.Equal(t, want, w.commit(t, requests...), "seed %d, step %d", seed, step)
			if found += len(want); len(want) == 0 {
				all = append(all, requests...)
			}
		}
		require.Greater(t, found, 20)
	}
}

func TestRequestsAWholeWindowApartAreTwo(t *testing.T) {
	folder := newFolder()
	newWriter(folder, "a").commit(t, requestAt(1, noon))
	edge := window - time.Millisecond
	require.Equal(t, []int{1, 2}, newWriter(folder, "b").commit(t,
		requestAt(1, noon.Add(-window)), requestAt(1, noon.Add(-edge)),
		requestAt(1, noon.Add(edge)), requestAt(1, noon.Add(window))))
}

// countedReads counts the requests for saved runs.
type countedReads struct {
	store.Store
	count atomic.Int64
}

func (s *countedReads) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if strings.HasPrefix(key, Folder) {
		s.count.Add(1)
	}
	return s.Store.Read(ctx, key, offset, length)
}

func (s *countedReads) List(ctx context.Context, folder string, deep bool) ([]store.Object, error) {
	if strings.HasPrefix(folder, Folder) {
		s.count.Add(1)
	}
	return s.Store.List(ctx, folder, deep)
}

// steady commits a hundred new requests every ten seconds, for so long.
func (w *writer) steady(t *testing.T, length time.Duration) {
	for since := time.Duration(0); since < length; since += 10 * time.Second {
		var requests []table.Request
		for i := range 100 {
			requests = append(requests, requestAt(int(since.Seconds())*100+i, noon.Add(since)))
		}
		require.Empty(t, w.commit(t, requests...))
	}
}

func TestAWriterThatKeepsUpHoldsOneWindowAndSeldomReadsAFile(t *testing.T) {
	folder := &countedReads{Store: newFolder()}
	w := newWriter(folder, "a")
	w.steady(t, 50*time.Minute)
	require.EqualValues(t, 1, folder.count.Load())
	require.Len(t, w.runs, 67)
	require.Equal(t, window, w.window)
}

func TestAtItsLimitAnIndexShrinksTheWindowAndSaysSo(t *testing.T) {
	folder := &countedReads{Store: newFolder()}
	w := newWriter(folder, "a")
	w.limit = 30 * 1110 // five minutes of commits
	w.steady(t, 20*time.Minute)
	require.LessOrEqual(t, w.size, w.limit)
	require.InDelta(t, 5*time.Minute, w.window, float64(10*time.Second))
	require.EqualValues(t, 1, folder.count.Load())

	// A late journal is still searched in full, however little of that fits in memory.
	late := newWriter(folder, "b")
	late.limit = 2 * 1110
	require.Equal(t, []int{0, 1}, late.commit(t,
		requestAt(0, noon.Add(9*time.Minute)), requestAt(18*60*100, noon.Add(9*time.Minute))))
	require.Equal(t, window, late.window)
}

func TestAnEntryWhereACleanUpHasDeletedOneNamesNothing(t *testing.T) {
	folder := newFolder()
	a := newWriter(folder, "a")
	for i := range 3 {
		a.commit(t, requestAt(i, noon))
	}
	deleteHistory(t, folder)
	info, _ := json.Marshal(Info([]table.Request{requestAt(7, noon)}))
	stray := fmt.Sprintf(`{"commitInfo":%s}`+"\n"+`{"txn":{"appId":"paused","version":1}}`, info)
	require.NoError(t, folder.Create(t.Context(), delta.EntryKey(1), store.Bytes([]byte(stray))))
	require.Equal(t, []int{0}, newWriter(folder, "paused").commit(t, requestAt(1, noon), requestAt(7, noon)))
}

func TestATableMadeAnewKnowsNoEarlierRequest(t *testing.T) {
	folder := newFolder()
	newWriter(folder, "a").steady(t, 2*time.Minute)
	objects, _ := folder.List(t.Context(), "", true)
	for _, object := range objects {
		if !strings.HasPrefix(object.Key, Folder) {
			require.NoError(t, folder.Delete(t.Context(), object.Key))
		}
	}
	w := newWriter(folder, "a")
	require.Empty(t, w.commit(t, requestAt(-1, noon)))
	require.Empty(t, w.commit(t, requestAt(0, noon)))
}

func TestADamagedFileIsReportedAndStopsNoCommit(t *testing.T) {
	folder := newFolder()
	newWriter(folder, "a").steady(t, 2*time.Minute)
	objects, _ := folder.List(t.Context(), Folder, true)
	require.NoError(t, folder.Put(t.Context(), objects[0].Key, store.Bytes([]byte("damaged"))))
	w := newWriter(folder, "b")
	require.Empty(t, w.commit(t, requestAt(-1, noon)))
	require.ErrorContains(t, w.Unreadable(), objects[0].Key)
	require.NoError(t, w.Unreadable())
}

func TestEachCommitOfALateJournalGetsTheWholeWindow(t *testing.T) {
	folder := newFolder()
	w := newWriter(folder, "a")
	w.savesEvery = 10 // Eight such files, which are read at once, are most of the limit below.
	w.steady(t, 80*time.Minute)
	for minute := 12; minute < 60; minute += 5 {
		late, at := newWriter(folder, "late"), noon.Add(time.Duration(minute)*time.Minute)
		late.limit = 120 * 1110 // twenty minutes of commits
		require.Empty(t, late.commit(t, requestAt(-minute, at)))
		require.Equal(t, []int{0}, late.commit(t, requestAt((minute-9)*60*100, at.Add(30*time.Second))))
	}
}

func TestASaveFromAnOlderSnapshotReplacesNoFile(t *testing.T) {
	folder := newFolder()
	w, slow := newWriter(folder, "a"), delta.NewTable(folder)
	for i := range 4 {
		w.commit(t, requestAt(i, noon.Add(time.Duration(i)*time.Second)))
	}
	require.NoError(t, slow.Refresh(t.Context()))
	w.commit(t, requestAt(9, noon.Add(time.Second)))
	require.NoError(t, SaveBefore(t.Context(), slow, 4))
	w.commit(t, requestAt(10, noon))
	require.Equal(t, []int{0}, newWriter(folder, "b").commit(t, requestAt(9, noon)))
}

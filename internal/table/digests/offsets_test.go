package digests

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

func messageAt(partition, offset int, accepted time.Time) table.Request {
	r := requestAt(partition<<32+offset, accepted)
	r.Partition, r.Offset = uint64(partition), int64(offset)
	return r
}

func TestAMessageIsFoundAfterAnyPause(t *testing.T) {
	for seed := range uint64(6) {
		dice, folder := rand.New(rand.NewPCG(seed, 0)), newFolder()
		writers := []*writer{newWriter(folder, "a"), newWriter(folder, "b"), newWriter(folder, "c")}
		stored, now, found := map[[16]byte]bool{}, noon, 0
		for step := range 150 {
			now = now.Add(time.Duration(dice.Int64N(int64(time.Hour))))
			w := writers[dice.IntN(len(writers))]
			switch dice.IntN(15) {
			case 0:
				*w = *newWriter(folder, w.name) // a restart
			case 1:
				if step > 0 {
					deleteHistory(t, folder)
				}
			}
			at := now
			if dice.IntN(4) == 0 { // a journal that is drained late
				at = noon.Add(time.Duration(dice.Int64N(int64(now.Sub(noon)))))
			}
			requests := []table.Request{requestAt(-step-1, at)}
			var want []int
			for range dice.IntN(3) {
				r := messageAt(1+dice.IntN(3), dice.IntN(60), at)
				if stored[r.Digest] || slices.Contains(requests, r) {
					want = append(want, len(requests))
				}
				requests = append(requests, r)
			}
			require.Equal(t, want, w.commit(t, requests...), "seed %d, step %d", seed, step)
			found += len(want)
			for _, r := range requests {
				stored[r.Digest] = stored[r.Digest] || len(want) == 0
			}
		}
		require.Greater(t, found, 20)
	}
}

// consume commits so many messages of one partition each minute, a little out of order.
func (w *writer) consume(t *testing.T, minutes, perMinute int) {
	for minute := range minutes {
		var requests []table.Request
		at := noon.Add(time.Duration(minute) * time.Minute)
		for i := range perMinute {
			requests = append(requests, messageAt(1, (minute*perMinute+i+1)^1, at))
		}
		require.Empty(t, w.commit(t, requests...))
	}
}

func TestOnlyTheEndOfAPartitionCanBeDeliveredAgainLate(t *testing.T) {
	folder, later := newFolder(), noon.Add(6*24*time.Hour)
	newWriter(folder, "a").consume(t, 60, 500)
	ofNewTopic := messageAt(1, 29_000, later)
	ofNewTopic.Digest[0]++
	require.Equal(t, []int{0, 1}, newWriter(folder, "b").commit(t,
		messageAt(1, 29_999, later), messageAt(1, 13_000, later), messageAt(1, 12_000, later), ofNewTopic))
	require.Empty(t, newWriter(folder, "b").commit(t, messageAt(1, 29_999, later.Add(2*24*time.Hour))))
}

func TestTheSameContentAtAnotherOffsetIsNewAfterTheWindow(t *testing.T) {
	folder := newFolder()
	newWriter(folder, "a").commit(t, messageAt(1, 1, noon), messageAt(1, 2, noon))
	next := messageAt(1, 1, noon.Add(time.Hour))
	next.Offset = 3
	require.Equal(t, []int{0}, newWriter(folder, "b").commit(t, messageAt(1, 2, noon.Add(time.Hour)), next))
}

func TestAConsumerThatKeepsUpReadsOffsetsOnlyToSaveThem(t *testing.T) {
	folder := &countedReads{Store: newFolder()}
	w := newWriter(folder, "a")
	w.savesEvery = 10
	w.consume(t, 50, 100)
	require.EqualValues(t, 3+5*2-1, folder.count.Load(), "three listings at the start, and the five saves")
	files, err := folder.List(t.Context(), offsetsFolder, true)
	require.NoError(t, err)
	require.Len(t, files, 2)

	require.NoError(t, folder.Put(t.Context(), files[1].Key, store.Bytes([]byte("damaged"))))
	w = newWriter(folder, "b")
	require.Empty(t, w.commit(t, messageAt(2, 0, noon)))
	require.ErrorContains(t, w.Unreadable(), "offsets: its digests are damaged")
}

func TestSavedOffsetsAreBounded(t *testing.T) {
	o := offsets{1: {{slot: 9}}}
	for partition := range uint64(99) {
		for slot := range keptSlots {
			o.add(partition<<40+2, span{10 + slot, slot * 100_000, slot*100_000 + 99_999})
		}
	}
	o.forgetBefore(10)
	require.Len(t, o, 99)
	require.Len(t, o[2], maxSpans/100)
	require.Equal(t, 9+keptSlots, o[2][maxSpans/100-1].slot)
	encoded, decoded := o.encode(), offsets{}
	require.Less(t, len(encoded), 1<<20)
	require.NoError(t, decoded.decode(encoded))
	require.Equal(t, o, decoded)
}

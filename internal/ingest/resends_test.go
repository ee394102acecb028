package ingest_test

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/ingest/resends"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

// stored runs an engine for some requests, and returns how many rows it adds.
func stored(t *testing.T, o ingest.Options, s *sink, requests ...*request.Request) int64 {
	before, engine := s.rows.Load(), start(t, o)
	for _, r := range requests {
		require.NoError(t, engine.Accept(t.Context(), r))
	}
	require.NoError(t, engine.Stop(t.Context()))
	return s.rows.Load() - before
}

func TestOnlyAnIdenticalRecentRequestIsAResend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		o := options(t, &s)
		o.Deduplicate.Window = time.Hour
		ofStream, withHeader := logs(1), logs(1)
		ofStream.Stream.Source, withHeader.Headers = "app", map[string]string{"device_id": "2"}
		require.EqualValues(t, 10, stored(t, o, &s, logs(1), logs(1)))
		require.EqualValues(t, 0, stored(t, o, &s, logs(1)))
		require.EqualValues(t, 20, stored(t, o, &s, ofStream, withHeader))
		time.Sleep(time.Hour)
		require.EqualValues(t, 10, stored(t, o, &s, logs(1)))
	})
}

func TestWhatMayHaveHappenedTwiceIsDroppedOnlyIfAllResendsAre(t *testing.T) {
	for onlyUnique, want := range map[bool]int64{true: 10 + 2, false: 10 + 1} {
		synctest.Test(t, func(t *testing.T) {
			var s sink
			o := options(t, &s)
			o.Deduplicate = resends.Rule{Window: time.Hour, OnlyUnique: onlyUnique}
			shop := sample.NewShop(1)
			shop.Now = time.Now()
			timed, untimed := shop.Next(request.Logs, 10), request.New(request.Logs)
			untimed.Envelope = request.NewEnvelope()
			untimed.AppendScope("", "").AppendEmpty()
			require.Equal(t, want, stored(t, o, &s, timed, untimed, timed, untimed))
		})
	}
}

func TestResendsOfWhatAnEarlierReleaseAcceptedAreRecognised(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		o := options(t, &s)
		o.Deduplicate.Window = time.Hour
		write := func(dir string, parts ...[]byte) {
			j, err := journal.Open(t.Context(), journal.Options{FS: o.Journal.FS, Dir: dir, MaxSize: 1 << 20})
			require.NoError(t, err)
			require.NoError(t, j.Append(t.Context(), func(journal.Result) {}, parts...))
			require.NoError(t, j.Close())
		}
		asVersion1 := func(r *request.Request) (head request.Head, payload []byte) {
			payload, _ = r.Proto()
			sum := sha256.Sum256(append([]byte{byte(request.Logs), 0, 0, 0, 0}, payload...))
			return request.Head{Envelope: r.Envelope, Records: 10, Digest: [16]byte(sum[:])}, payload
		}
		committed, _ := asVersion1(logs(1))
		write("/journal/recent", binary.LittleEndian.AppendUint64(committed.Digest[:], uint64(time.Now().UnixMicro())))
		waiting, payload := asVersion1(logs(2))
		write("/journal", waiting.Encode(), payload)

		require.EqualValues(t, 20, stored(t, o, &s, logs(1), logs(2), logs(3)))
		require.EqualValues(t, 0, stored(t, o, &s, logs(1), logs(2), logs(3)))
	})
}

// withoutRoom cannot make the saved digests' files while it is full.
type withoutRoom struct {
	vfs.FS
	isFull *atomic.Bool
}

func (w withoutRoom) Create(name string) (vfs.File, error) {
	if w.isFull.Load() && strings.Contains(name, "recent") {
		return nil, syscall.ENOSPC
	}
	return w.FS.Create(name)
}

func TestAFullDiskOnlyDelaysTheSavingOfDigests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		var isFull atomic.Bool
		o := options(t, &s)
		o.Deduplicate.Window, o.Journal.FS = time.Hour, withoutRoom{o.Journal.FS, &isFull}
		isFull.Store(true)
		engine := start(t, o)
		require.NoError(t, engine.Accept(t.Context(), logs(1)))
		isFull.Store(false)
		require.NoError(t, engine.Stop(t.Context()))
		require.EqualValues(t, 10, stored(t, o, &s, logs(1), logs(2)))
	})
}

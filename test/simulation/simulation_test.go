package simulation

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

var (
	schedules      = flag.Uint64("schedules", 200, "how many schedules to run; -short runs a fifth")
	firstSeed      = flag.Uint64("seed", 0, "the first schedule's seed")
	showOperations = flag.Bool("operations", false, "print every store and disk operation")
)

// play returns a hash of all that happened, and what broke the promise.
func play(t *testing.T, seed uint64, s sabotage) (history uint64, broken error) {
	synctest.Test(t, func(t *testing.T) {
		// Fake time begins in 2000, and an event from before then would count as having no time.
		time.Sleep(time.Until(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)))
		w, err := newWorld(seed, s)
		require.NoError(t, err)
		if err := w.run(); err != nil {
			broken = fmt.Errorf("%s: %w", w, err)
		}
		history = w.history.Sum64()
	})
	return history, broken
}

// eachSeed visits so many seeds, on every core.
func eachSeed(t *testing.T, count uint64, visit func(t *testing.T, seed uint64) error) {
	var taken, failures atomic.Uint64
	for lane := range runtime.GOMAXPROCS(0) {
		t.Run(fmt.Sprint("lane ", lane), func(t *testing.T) {
			t.Parallel()
			for n := taken.Add(1); n <= count && failures.Load() < 10; n = taken.Add(1) {
				if err := visit(t, *firstSeed+n-1); err != nil {
					failures.Add(1)
					t.Error(err)
				}
			}
		})
	}
}

func scheduleCount() uint64 {
	if testing.Short() {
		return *schedules / 10
	}
	return *schedules
}

func TestSchedules(t *testing.T) {
	eachSeed(t, scheduleCount(), func(t *testing.T, seed uint64) error {
		_, err := play(t, seed, sabotage{})
		return err
	})
}

func TestASeedReplaysARunExactly(t *testing.T) {
	eachSeed(t, scheduleCount()/10, func(t *testing.T, seed uint64) error {
		first, _ := play(t, seed, sabotage{})
		second, _ := play(t, seed, sabotage{})
		if first != second {
			return fmt.Errorf("seed %d ran in two ways", seed)
		}
		return nil
	})
}

func TestARemovedSafeguardIsCaught(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow; make race runs it")
	}
	for s, symptoms := range map[sabotage][]string{
		{noSync: true}:         {"is lost"},
		{noTxnCheck: true}:     {"is doubled"},
		{noRepeatCheck: true}:  {"is doubled"},
		{noSavedDigests: true}: {"is doubled"},
		{noNotices: true}:      {"cold: the erased", "replica: the erased"},
	} {
		for _, symptom := range symptoms {
			seed := uint64(0)
			for ; seed < 500; seed++ {
				if _, err := play(t, seed, s); err != nil && strings.Contains(err.Error(), symptom) {
					break
				}
			}
			require.Less(t, seed, uint64(500), "%+v went unnoticed", s)
			t.Logf("%+v: %q with seed %d", s, symptom, seed)
		}
	}
}

// sharedCodec replaces arrow-go's pooled zstd encoders, whose channels would
// belong to the first schedule that made them.
type sharedCodec struct {
	compress.Codec
	encoder *zstd.Encoder
}

func (c sharedCodec) EncodeLevel(dst, src []byte, _ int) []byte {
	return c.encoder.EncodeAll(src, dst[:0])
}

// TestMain makes the shared encoders and decoders outside any schedule.
func TestMain(m *testing.M) {
	codec, _ := compress.GetCodec(compress.Codecs.Zstd)
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithZeroFrames(true))
	if !bytes.Equal(codec.Decode(nil, encoder.EncodeAll([]byte("warm"), nil)), []byte("warm")) {
		os.Exit(1)
	}
	compress.RegisterCodec(compress.Codecs.Zstd, sharedCodec{codec, encoder})
	type row struct {
		N int64 `json:"n"`
	}
	for _, thorough := range []bool{false, true} {
		var rows vector.Structs[row]
		rows.Add(&row{})
		w, _ := datafile.NewWriter(io.Discard, vector.SchemaOf[row](), datafile.Options{Thorough: thorough})
		_ = w.Write(rows.Take(), nil)
	}
	debug.SetGCPercent(1000) // Little stays alive, so the default would collect all the time.
	m.Run()
}

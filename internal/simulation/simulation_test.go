package simulation

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/lake"
	"github.com/otel-lakehouse/lakehouse/internal/store"
	"github.com/otel-lakehouse/lakehouse/internal/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/vector"
)

var (
	schedules = flag.Uint64("schedules", 400, "how many schedules to run")
	firstSeed = flag.Uint64("seed", 0, "the first schedule's seed")
)

func play(t *testing.T, seed uint64, s sabotage) (broken error) {
	synctest.Test(t, func(t *testing.T) {
		w, err := newWorld(seed, s)
		require.NoError(t, err)
		if err := w.run(); err != nil {
			broken = fmt.Errorf("seed %d (%s, ack %s, one machine %v, archiving %v): %w", seed, w.config.Format, w.config.Ack, w.oneMachine, w.archiving, err)
		}
	})
	return broken
}

func TestSchedules(t *testing.T) {
	const lanes = 2
	for lane := range uint64(lanes) {
		t.Run(fmt.Sprint("lane ", lane), func(t *testing.T) {
			t.Parallel()
			for seed := *firstSeed + lane; seed < *firstSeed+*schedules; seed += lanes {
				require.NoError(t, play(t, seed, sabotage{}))
			}
		})
	}
}

func TestARemovedSafeguardIsCaught(t *testing.T) {
	for symptom, s := range map[string]sabotage{"is lost": {noSync: true}, "is doubled": {noTxnCheck: true}} {
		caught := false
		for seed := uint64(0); seed < 500 && !caught; seed++ {
			err := play(t, seed, s)
			caught = err != nil && strings.Contains(err.Error(), symptom)
		}
		require.True(t, caught, "%+v went unnoticed", s)
	}
}

// column reads a column of a table that may not exist, and verifies the table.
func column(root store.Store, table, name string) (values []any, _ error) {
	ctx := context.Background()
	ref, err := lake.Find(ctx, root, table)
	if err != nil {
		return nil, nil
	}
	t, err := lake.Open(ctx, root, ref, time.Time{})
	if errors.Is(err, lake.ErrEmpty) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if faults, _ := upkeep.Verify(ctx, t, nil); len(faults) > 0 {
		return nil, fmt.Errorf("%s: %v", root.URL(table), faults)
	}
	for _, f := range t.Files {
		err = errors.Join(err, t.Scan(ctx, f, lake.Only(t.Schema, name), nil, func(batch arrow.RecordBatch, live []int32) error {
			for _, row := range live {
				values = append(values, strings.Clone(fmt.Sprint(vector.Value(batch.Column(0), int(row)))))
			}
			return nil
		}))
	}
	return values, err
}

func (w *world) check() error {
	faults := []error{w.checkStore("lake", w.config.TableFormat() == lake.Delta)}
	if w.archiving {
		faults = append(faults, w.checkStore("cold", false), w.checkStore("replica", false), w.checkSummary("cold"), w.checkSummary("replica"))
	}
	return errors.Join(faults...)
}

// checkStore holds the model: an acknowledged request is in each of its tables once,
// and any other is in all of them whole, or in none.
func (w *world) checkStore(name string, expires bool) error {
	counts := map[string]int{}
	for _, table := range []string{"logs", "firsts"} {
		bodies, err := column(w.open(name, nil, nil), table, "otel_body")
		if err != nil {
			return err
		}
		for _, body := range bodies {
			if counts[fmt.Sprint(table, " ", body)]++; counts[fmt.Sprint(table, " ", body)] > 1 {
				return fmt.Errorf("%s: %s in %s is doubled", name, body, table)
			}
			counts[table+" "+strings.Split(body.(string), "/")[0]]++
		}
	}
	for request, model := range w.sent {
		number, _ := strconv.Atoi(request[1:])
		logs, firsts, wantFirsts := counts["logs "+request], counts["firsts "+request], 1-number%2
		absent, whole := logs == 0 && firsts == 0, logs == recordsPerRequest && firsts == wantFirsts
		// With no journal, a crash can come between two tables' commits.
		wholeInEach := (logs == 0 || logs == recordsPerRequest) && firsts <= wantFirsts && w.config.AwaitsCommit()
		switch {
		case expires && model.expired && !absent:
			return fmt.Errorf("%s: %s outlived the retention", name, request)
		case expires && model.expired:
		case model.acknowledged && !whole:
			return fmt.Errorf("%s: %s is lost: %d logs, %d firsts", name, request, logs, firsts)
		case !absent && !whole && !wholeInEach:
			return fmt.Errorf("%s: %s is there in part: %d logs, %d firsts", name, request, logs, firsts)
		}
	}
	return nil
}

func (w *world) checkSummary(name string) error {
	bodies, _ := column(w.open(name, nil, nil), "logs", "otel_body")
	counts, err := column(w.open(name, nil, nil), "log_batches", "event_count")
	total := 0
	for _, count := range counts {
		n, _ := strconv.Atoi(count.(string))
		total += n
	}
	if err == nil && total != len(bodies) {
		err = fmt.Errorf("%s: log_batches counts %d logs, but there are %d", name, total, len(bodies))
	}
	return err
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
	m.Run()
}

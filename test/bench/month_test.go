package main

import (
	"cmp"
	"flag"
	"io"
	"math"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/storage/connect"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

var keepLakes = flag.String("lakes", "", "a folder in which generated lakes are kept for the next run")

// The month begins at the new year, and ends at noon of its 30th day.
var (
	monthStart = sample.NewShop(1).Now
	lastDay    = monthStart.AddDate(0, 0, 29)
	monthEnd   = lastDay.Add(12 * time.Hour)
)

const monthRecords = 10_000_000

// generated returns the folder of a lake, which fill writes unless an earlier run has.
func generated(b *testing.B, name string, fill func(store.Store)) string {
	dir := filepath.Join(cmp.Or(*keepLakes, b.TempDir()), name)
	root := store.Local(vfs.OS, dir)
	const done = table.StateFolder + "generated"
	if _, err := root.Stat(b.Context(), done); err != nil {
		fill(root)
		require.NoError(b, root.Put(b.Context(), done, store.Bytes(nil)))
	}
	return dir
}

// pastDays has the month's logs and spans up to its last day, compacted.
func pastDays(b *testing.B) string {
	return generated(b, "past-days", func(root store.Store) {
		for _, signal := range []request.Signal{request.Logs, request.Traces} {
			commitShop(b, root, signal, monthStart, lastDay, 6*time.Hour)
			compactAll(b, root, signal)
		}
	})
}

func compactAll(b *testing.B, root store.Store, signal request.Signal) {
	t := deltatable.New(root, table.Delta.Ref(signal.String()), 0)
	_, err := upkeep.Compact(b.Context(), t, upkeep.Policy{TargetSize: 256 << 20, All: true}, nil)
	require.NoError(b, err)
	_, err = t.Vacuum(b.Context(), table.Vacuum{})
	require.NoError(b, err)
}

// month adds the last day to pastDays, in so many commits that are not compacted.
func month(b *testing.B, name string, commits time.Duration) string {
	return generated(b, name, func(root store.Store) {
		copyLake(b, pastDays(b), root)
		for _, signal := range []request.Signal{request.Logs, request.Traces} {
			commitShop(b, root, signal, lastDay, monthEnd, monthEnd.Sub(lastDay)/commits)
		}
	})
}

// commitShop commits the shop's records of a period, at the month's rate.
func commitShop(b *testing.B, root store.Store, signal request.Signal, from, to time.Time, every time.Duration) {
	shop := sample.NewShop(uint64(from.Unix()))
	shop.Step = monthEnd.Sub(monthStart) / monthRecords
	commitEach(b, root, signal, from, to, every, func(start time.Time) *request.Request {
		shop.Now = start
		return shop.Next(signal, int(math.Round(float64(every)/float64(shop.Step))))
	})
}

// commitEach makes a commit for each interval of a period, with the checkpoints that a collector would write.
func commitEach(
	b *testing.B, root store.Store, signal request.Signal, from, to time.Time, every time.Duration,
	next func(start time.Time) *request.Request,
) {
	c := newCommitter(b, root, signal, from.String())
	for start := from; start.Before(to); start = start.Add(every) {
		c.add(next(start))
		c.commit(vector.DayOf(start))
	}
}

type committer struct {
	b         *testing.B
	sink      table.Sink
	converter *rows.Converter
	step      table.Step
}

func newCommitter(b *testing.B, root store.Store, signal request.Signal, writer string) *committer {
	layout, err := rows.NewLayout(map[request.Signal][]rows.Column{signal: rows.Schemas[0].Columns(signal, nil)}, nil)
	require.NoError(b, err)
	options := table.SinkOptions{Schema: layout.Schema, Partitions: []string{rows.DateColumn}}
	sink := deltatable.New(root, table.Delta.Ref(signal.String()), 0).NewSink(options)
	require.NoError(b, sink.Open(b.Context()))
	return &committer{b, sink, rows.NewConverter(layout, nil), table.Step{Writer: writer}}
}

func (c *committer) add(r *request.Request) { c.converter.Append(r, 0, math.MaxInt) }

func (c *committer) commit(ingested vector.Day) {
	ctx := c.b.Context()
	pending := c.sink.Begin(ingested, table.RetryAFewTimes)
	require.NoError(c.b, pending.Write(ctx, c.converter.Batch()))
	c.step.From, c.step.To = c.step.To, c.step.To+1
	_, err := pending.Commit(ctx, c.step)
	require.NoError(c.b, err)
	require.NoError(c.b, c.sink.AfterCommit(ctx))
	require.NoError(c.b, c.sink.Wait())
	c.converter.Reset()
}

func copyLake(b *testing.B, dir string, to store.Store) {
	from := store.Local(vfs.OS, dir)
	objects, err := from.List(b.Context(), "", true)
	require.NoError(b, err)
	for _, object := range objects {
		if object.Key != table.StateFolder+"generated" {
			content := func(w io.Writer) error { return store.Copy(b.Context(), w, from, object.Key) }
			require.NoError(b, to.Put(b.Context(), object.Key, content))
		}
	}
}

// distantBucket is a copy of a lake in an S3 server that takes requestTime over each request.
type distantBucket struct {
	url             string
	requests, bytes atomic.Int64
}

func newDistantBucket(b *testing.B, dir string) *distantBucket {
	bucket := &distantBucket{}
	var filled atomic.Bool
	bucket.url = loopback.MeteredS3(b, &bucket.bytes, func(http.ResponseWriter, *http.Request) bool {
		if filled.Load() {
			bucket.requests.Add(1)
			time.Sleep(requestTime)
		}
		return true
	})
	root, err := new(connect.Cache).Open(b.Context(), bucket.url)
	require.NoError(b, err)
	copyLake(b, dir, root)
	filled.Store(true)
	return bucket
}

package main

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/columnartest"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

const (
	requestTime = 50 * time.Millisecond
	// mergeTime stands for the CPU of a busy table's merge, which takes no simulated time.
	mergeTime      = 30 * time.Second
	commitInterval = 30 * time.Second
)

// fleet is some collectors that write one table, and look after it with the default settings.
type fleet struct {
	name       string
	collectors int
	duration   time.Duration
	// pause is the time from the end of a collector's commit to the start of its next.
	pause func(context.Context) time.Duration
	// kinds is how many different upkeep settings there are. The first collector has the default ones to itself.
	kinds int
}

func spreadOut(ctx context.Context) time.Duration {
	return commitInterval*3/4 + chance.Below(ctx, commitInterval/2)
}

func atTheSameInstant(context.Context) time.Duration {
	return time.Until(time.Now().Truncate(commitInterval).Add(commitInterval))
}

func backToBack(context.Context) time.Duration { return 0 }

// TestManyCollectors is a benchmark in simulated time, which testing/synctest offers only to tests.
// It prints its figures with -v, and checks that each commit is in the table once.
func TestManyCollectors(t *testing.T) {
	if flag.Lookup("test.bench").Value.String() == "" {
		t.Skip("this runs only together with -bench")
	}
	columnartest.WarmUp()
	for _, f := range []fleet{
		{"one alone", 1, 8 * time.Hour, spreadOut, 1},
		{"eight spread out", 8, 4 * time.Hour, spreadOut, 1},
		{"eight at the same instant", 8, 4 * time.Hour, atTheSameInstant, 1},
		{"eight back to back", 8, time.Hour / 2, backToBack, 1},
		{"thirty-two spread out", 32, time.Hour / 2, spreadOut, 1},
		{"seven that share a second lease", 8, 2 * time.Hour, spreadOut, 2},
		{"seven that share none", 8, 2 * time.Hour, spreadOut, 8},
	} {
		t.Run(f.name, func(t *testing.T) { synctest.Test(t, f.measure) })
	}
}

type datedRow struct {
	Date vector.Day `json:"otel_date"`
	N    int64      `json:"n"`
}

var sharedTable = table.Delta.Ref("logs")

func (f fleet) measure(t *testing.T) {
	root, end := tabletest.Memory(), time.Now().Add(f.duration)
	writing := &loopback.Metered{Store: root, Delay: requestTime}
	keeping := &slowMerges{Metered: &loopback.Metered{Store: root, Delay: requestTime}}
	each := make([][]time.Duration, f.collectors)
	var running sync.WaitGroup
	for i := range f.collectors {
		running.Go(func() { each[i] = f.write(t, writing, fmt.Sprintf("lakehouse-%036d", i), end) })
		running.Go(func() { f.keep(t, keeping, i, end) })
	}
	running.Wait()

	took := slices.Sorted(slices.Values(slices.Concat(each...)))
	rows, _ := table.RowsOf(tabletest.Open(t, root, sharedTable.Name).Files)
	require.EqualValues(t, len(took), rows)
	var merged int64
	for commit, err := range deltatable.New(root, sharedTable, 0).History(t.Context()) {
		require.NoError(t, err)
		if commit.Operation == "OPTIMIZE" {
			merged += commit.FilesAdded
		}
	}
	perCommit := func(m *loopback.Metered) float64 { return float64(m.Requests.Load()) / float64(len(took)) }
	t.Logf("%d commits; requests a commit: %.1f, and %.1f more for upkeep; %d of %d merges wasted; p50 %s, p99 %s",
		len(took), perCommit(writing), perCommit(keeping.Metered), keeping.begun.Load()-merged, keeping.begun.Load(),
		took[len(took)/2].Round(time.Millisecond), took[len(took)*99/100].Round(time.Millisecond))
}

// write commits one row at a time, and returns how long each commit took.
func (f fleet) write(t *testing.T, root store.Store, writer string, end time.Time) (took []time.Duration) {
	ctx := t.Context()
	options := table.SinkOptions{Schema: vector.SchemaOf[datedRow](), Partitions: []string{"otel_date"}}
	sink := deltatable.New(root, sharedTable, 0).NewSink(options)
	require.NoError(t, sink.Open(ctx))
	for position := int64(0); time.Now().Before(end); position++ {
		time.Sleep(f.pause(ctx))
		began, today := time.Now(), vector.DayOf(time.Now())
		var batch vector.Structs[datedRow]
		batch.Add(&datedRow{today, position})
		pending := sink.Begin(today, table.RetryAFewTimes)
		require.NoError(t, pending.Write(ctx, batch.Take()))
		_, err := pending.Commit(ctx, table.Step{Writer: writer, From: position, To: position + 1})
		require.NoError(t, err)
		took = append(took, time.Since(began))
		require.NoError(t, sink.AfterCommit(ctx))
	}
	require.NoError(t, sink.Wait())
	return took
}

// slowMerges counts the merges that are begun, and makes each take mergeTime.
type slowMerges struct {
	*loopback.Metered
	begun atomic.Int64
}

func (s *slowMerges) Put(ctx context.Context, key string, content store.Content) error {
	if strings.HasSuffix(key, ".zstd.parquet") {
		s.begun.Add(1)
		time.Sleep(mergeTime)
	}
	return s.Metered.Put(ctx, key, content)
}

func (f fleet) keep(t *testing.T, root store.Store, collector int, end time.Time) {
	ctx, config := t.Context(), settings.Default()
	if kind := min(collector, f.kinds-1); kind > 0 {
		config.Upkeep.TargetFileSize += settings.Size(kind)
		time.Sleep(config.Upkeep.Interval) // The first collector takes the table's lease meanwhile.
	}
	keeper := upkeep.NewKeeper(ctx, root, sharedTable, service.UpkeepSettings(&config))
	for time.Now().Before(end) {
		time.Sleep(config.Upkeep.Interval - chance.Below(ctx, config.Upkeep.Interval/4))
		_, err := keeper.Pass(ctx)
		require.NoError(t, err)
	}
	_, err := keeper.Wait()
	require.NoError(t, err)
}

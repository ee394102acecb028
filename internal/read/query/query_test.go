package query

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func open(t *testing.T, root store.Store, options Options) *Session {
	options.Cache = cmp.Or(options.Cache, &Cache{Dir: t.TempDir(), Limit: 1 << 30})
	session, err := Open(t.Context(), root, options)
	require.NoError(t, err)
	t.Cleanup(session.Close)
	return session
}

func ask(t *testing.T, session *Session, statement string) (answer []string, _ error) {
	err := session.Run(t.Context(), statement, func([]string) func(...any) {
		return func(row ...any) { answer = append(answer, strings.TrimSpace(fmt.Sprintln(row...))) }
	})
	return answer, err
}

func TestAPeriodPicksTheSameRecordsWhateverTheSchemaAndTheReader(t *testing.T) {
	for _, signal := range request.Signals {
		shop, root := sample.NewShop(1), store.Local(vfs.OS, t.TempDir())
		shop.Step = time.Second
		began := shop.Now
		r := shop.Next(signal, 600)
		third := shop.Now.Sub(began).Truncate(time.Second) / 3
		period := table.Period{Since: began.Add(third), Until: began.Add(2 * third)}
		var want int
		var at request.Record
		at.Walk(r, func() bool {
			if when := time.UnixMicro(at.EventMicros()); !when.Before(period.Since) && when.Before(period.Until) {
				want++
			}
			return true
		})
		require.True(t, 0 < want && want < r.Records(), "%s: %d of %d", signal, want, r.Records())

		for _, schema := range []string{"otel", "spotflow", "keboola"} {
			readtest.Commit(t, root, table.Delta.Ref(schema), schema, r)
			answer, err := ask(t, open(t, root, Options{Period: period}), "select count(*) from "+schema)
			require.NoError(t, err)
			require.Equal(t, []string{strconv.Itoa(want)}, answer, "%s of %s", schema, signal)
			snapshot := tabletest.Open(t, root, schema)
			scanned := tabletest.Scan(t, snapshot, table.Scan{Files: snapshot.Within(period), Period: period})
			require.Len(t, scanned, want, "%s of %s", schema, signal)
		}
	}
}

func TestValuesComeAsAUserWouldWriteThem(t *testing.T) {
	answer, err := ask(t, open(t, tabletest.Memory(), Options{}),
		"select date '2026-01-02', time '03:04:05', 1.50::decimal(4, 2), interval 36 hour, map{'a': [1]}")
	require.NoError(t, err)
	require.Equal(t, []string{"2026-01-02 03:04:05 1.5 36h0m0s map[a:[1]]"}, answer)
}

// bucket has no path on the disk, and counts its reads of data files.
type bucket struct {
	store.Store
	reads atomic.Int64
}

func (*bucket) LocalPath(string) (string, bool) { return "", false }

func (b *bucket) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if strings.HasSuffix(key, ".parquet") {
		b.reads.Add(1)
	}
	return b.Store.Read(ctx, key, offset, length)
}

func TestABucketsFilesAreFetchedOnceAndOnlyIfTheyFit(t *testing.T) {
	root, logs := &bucket{Store: tabletest.Memory()}, sample.NewShop(1).Next(request.Logs, 10)
	readtest.Commit(t, root, table.Delta.Ref("logs"), "otel", logs)
	readtest.Commit(t, root, table.Delta.Ref("unused"), "otel", logs)
	dir := t.TempDir()
	_, err := ask(t, open(t, root, Options{Cache: &Cache{Dir: dir, Limit: 10}}), "from logs")
	require.ErrorContains(t, err, "raise --cache-size")
	for range 2 {
		cache := &Cache{Dir: dir, Limit: 1 << 20}
		answer, err := ask(t, open(t, root, Options{Cache: cache}), "select count(*) from logs")
		require.NoError(t, err)
		require.Equal(t, []string{"10"}, answer)
		require.EqualValues(t, 1, root.reads.Load())
	}
}

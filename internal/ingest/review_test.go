package ingest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// withOneAhead leaves some unlisted requests in the journal. A Delta table has committed their logs "a", and the table
// of all others has committed nothing. It returns the options without that one.
func withOneAhead(t *testing.T, lake store.Store, requests ...*request.Request) ingest.Options {
	var behind sink
	behind.down.Store(true)
	o, ahead := options(t, &sink{}, &behind), laketable.New(lake, table.Delta.Ref("0"), 0)
	o.Tables[0].Layout = taking(t, o.Tables[0], "a").Layout
	o.Tables[0].Sink = ahead.NewSink(
		table.SinkOptions{Schema: o.Tables[0].Layout.Schema, Partitions: []string{rows.DateColumn}})
	o.Tables[0].Snapshot = func(ctx context.Context, _ func(vector.Day) bool) (*table.Snapshot, error) {
		return ahead.Snapshot(ctx, table.View{})
	}
	restart(t, o, requests...)
	o.Tables = o.Tables[:1]
	return o
}

func restart(t *testing.T, o ingest.Options, requests ...*request.Request) {
	engine := start(t, o)
	accept(t, engine, requests...)
	require.NoError(t, engine.Stop(t.Context()))
}

func TestRecordsThatWereMovedToATableWhichHasPassedThemAreSetAside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lake, moved := tabletest.Memory(), logsNow("b", "c")
		o := withOneAhead(t, lake, logsNow("a"), logsNow("a", "b", "c"))
		o.Tables[0] = taking(t, o.Tables[0], "a", "b", "c")
		restart(t, o, logsNow("b"))

		require.ElementsMatch(t, []string{"a", "a", "b"}, tabletest.Read(t, lake, "0", "otel_body"))
		requireSetAside(t, o, moved)
		require.Contains(t, setAsideFiles(t, o.SetAside, ".json")[0], "passed them")
	})
}

func TestATableThatHasAllItTakesSetsNothingAsideAndGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lake := tabletest.Memory()
		var requests []*request.Request
		for i := range 200 {
			requests = append(requests, logsNow(fmt.Sprint("a n=", i)))
		}
		o := withOneAhead(t, lake, requests...)
		var behind sink
		behind.down.Store(true)
		acceptAndKill(t, withTable(t, o, &behind), logsNow("a waiting=yes"))

		o.Tables[0] = taking(t, o.Tables[0], "a")
		restart(t, o, logsNow("a"))
		require.Len(t, tabletest.Read(t, lake, "0", "otel_body"), 202)
		require.Empty(t, setAsideFiles(t, o.SetAside, ".pb"))
	})
}

func withTable(t *testing.T, o ingest.Options, s *sink) ingest.Options {
	o.Tables = []ingest.Table{o.Tables[0], {Name: "1", Layout: layoutOf(t, request.Logs), Sink: s}}
	return o
}

// unreadableFor returns the options with a table that cannot be read for some time.
func unreadableFor(o ingest.Options, length time.Duration) ingest.Options {
	snapshot, end := o.Tables[0].Snapshot, time.Now().Add(length)
	o.Tables[0].Snapshot = func(ctx context.Context, days func(vector.Day) bool) (*table.Snapshot, error) {
		if time.Now().Before(end) {
			return nil, errors.New("no reading")
		}
		return snapshot(ctx, days)
	}
	return o
}

func TestOnlyATableThatStaysUnreadableSetsThePassedRequestsAside(t *testing.T) {
	for length, want := range map[time.Duration]int{50 * time.Second: 0, time.Hour: 1} {
		synctest.Test(t, func(t *testing.T) {
			lake := tabletest.Memory()
			o := unreadableFor(withOneAhead(t, lake, logsNow("a")), length)
			engine, began := start(t, o), time.Now()
			accept(t, engine, logsNow("a"))
			require.NoError(t, engine.Flush(t.Context()))
			require.Less(t, time.Since(began), 3*time.Minute)
			require.NoError(t, engine.Stop(t.Context()))

			require.Len(t, tabletest.Read(t, lake, "0", "otel_body"), 2)
			notes := setAsideFiles(t, store.Sub(o.SetAside, "0/unsearched"), ".json")
			require.Len(t, notes, want)
			require.Equal(t, want, strings.Count(strings.Join(notes, ""), "no reading"))
		})
	}
}

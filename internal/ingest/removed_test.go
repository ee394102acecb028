package ingest_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// withBacklog runs two tables, of which the second misses two requests. It returns the options without that one.
func withBacklog(t *testing.T, kept, removed *sink) ingest.Options {
	o := options(t, kept, removed)
	o.Tables[0].Definition, o.Tables[1].Definition = "kept", "removed"
	engine := start(t, o)
	require.NoError(t, engine.Accept(t.Context(), logs(1)))
	removed.down.Store(true)
	require.NoError(t, engine.Accept(t.Context(), logs(2)))
	require.NoError(t, engine.Stop(t.Context()))
	require.Equal(t, []int64{20, 0}, []int64{kept.rows.Load(), removed.rows.Load()})

	former := o.Tables[1]
	o.Tables, o.Commit.Interval = o.Tables[:1], time.Second
	o.Recall = func(definition string) (ingest.Table, error) {
		require.Equal(t, "removed", definition)
		return former, nil
	}
	return o
}

// failingWith is a store whose listings fail while a sink is down.
type failingWith struct {
	store.Store
	*sink
}

func (s failingWith) List(ctx context.Context, folder string, deep bool) ([]store.Object, error) {
	if err := s.reachable(); err != nil {
		return nil, err
	}
	return s.Store.List(ctx, folder, deep)
}

func TestARemovedTableGetsItsBacklogAndNothingLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var kept, removed sink
		o := withBacklog(t, &kept, &removed)
		o.SetAside = failingWith{o.SetAside, &removed}
		engine := start(t, o)
		require.NoError(t, engine.Accept(t.Context(), logs(3)))
		time.Sleep(time.Hour) // An outage is no reason to give it up.
		require.NoError(t, engine.Stop(t.Context()))

		removed.down.Store(false)
		require.EqualValues(t, 10, stored(t, o, &kept, logs(4)))
		require.Equal(t, []int64{40, 20}, []int64{kept.rows.Load(), removed.rows.Load()})
		require.Empty(t, setAsideFiles(t, o.SetAside, ".pb"))

		engine = start(t, o)
		require.Len(t, engine.Status().Tables, 1)
		require.NoError(t, engine.Stop(t.Context()))
		o.Recall = nil
		require.NoError(t, start(t, o).Stop(t.Context()), "it is forgotten")
	})
}

func TestTheBacklogOfARemovedTableThatCannotCommitIsSetAside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var kept, removed sink
		o := withBacklog(t, &kept, &removed)
		engine := start(t, o)
		require.NoError(t, engine.Accept(t.Context(), logs(3)))
		time.Sleep(2 * time.Minute)
		status := engine.Status()
		require.Equal(t, ingest.Amount{Records: 20, Files: 2}, status.Tables[1].SetAside)
		require.NoError(t, status.Tables[1].Err)
		require.Less(t, status.JournalBytes, int64(100), "the journal is free again")
		require.NoError(t, engine.Stop(t.Context()))

		first, _ := logs(1).Proto()
		second, _ := logs(2).Proto()
		require.Equal(t, []string{string(first), string(second)}, setAsideFiles(t, o.SetAside, ".pb"))
		require.Contains(t, setAsideFiles(t, o.SetAside, ".json")[0], "has left the settings")
	})
}

func TestWithoutARosterAWaitingRequestThatNoTableTakesIsSetAside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		o, ofWeb := options(t, &s), logs(2)
		ofWeb.Stream.Project, ofWeb.Stream.Source = "shop", "web"
		s.down.Store(true)
		require.Zero(t, stored(t, o, &s, logs(1), ofWeb))

		s.down.Store(false)
		o.Tables[0].Streams = []string{"shop/web"}
		require.EqualValues(t, 10, stored(t, o, &s, logs(3)))
		payload, _ := logs(1).Proto()
		require.Equal(t, []string{string(payload)}, setAsideFiles(t, o.SetAside, ".pb"))
	})
}

func TestAChangedTableGetsWhatWasAcceptedForItAndNothingLater(t *testing.T) {
	for name, narrow := range map[string]func(*ingest.Table){
		"streams": func(table *ingest.Table) { table.Streams = []string{"shop/api"} },
		"where":   func(table *ingest.Table) { table.Layout.Where = func(*rows.Row) bool { return false } },
		"signals": func(table *ingest.Table) { table.Layout = layoutOf(t, request.Traces) },
	} {
		synctest.Test(t, func(t *testing.T) {
			var all, changed sink
			o := options(t, &all, &changed)
			o.Tables[1].Definition = "former"
			engine, former := start(t, o), o.Tables[1]
			require.NoError(t, engine.Accept(t.Context(), logs(1)))
			require.NoError(t, engine.Flush(t.Context()))
			changed.down.Store(true)
			require.NoError(t, engine.Accept(t.Context(), logs(2)))
			require.NoError(t, engine.Stop(t.Context()))

			o.Recall = func(string) (ingest.Table, error) { return former, nil }
			o.Tables[1].Definition, o.Tables[1].Layout = "present", layoutOf(t, request.Logs)
			narrow(&o.Tables[1])
			require.EqualValues(t, 10, stored(t, o, &all, logs(3)))
			changed.down.Store(false)
			require.EqualValues(t, 10, stored(t, o, &all, logs(4)))

			if payload, _ := logs(2).Proto(); name == "signals" {
				require.Equal(t, []string{string(payload)}, setAsideFiles(t, o.SetAside, ".pb"))
				require.EqualValues(t, 10, changed.rows.Load())
			} else {
				require.Empty(t, setAsideFiles(t, o.SetAside, ".pb"), name)
				require.EqualValues(t, 20, changed.rows.Load(), name)
			}
		})
	}
}

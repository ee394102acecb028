package ingest_test

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
)

// acceptAndKill leaves a request waiting in the journal. If the tables have no definitions,
// that has no roster, as in the first two releases.
func acceptAndKill(t *testing.T, o ingest.Options, r *request.Request) {
	engine := start(t, o)
	require.NoError(t, engine.Accept(t.Context(), r))
	require.NoError(t, engine.Abort())
}

// taking returns the table with a definition, and with a condition that picks the logs with some bodies.
func taking(t *testing.T, table ingest.Table, bodies ...string) ingest.Table {
	table.Definition, table.Layout = "takes "+bodies[0], layoutOf(t, request.Logs)
	table.Layout.Where = func(r *rows.Row) bool { return slices.Contains(bodies, r.Log.Body().Str()) }
	return table
}

func logsNow(bodies ...string) *request.Request { return rowstest.LogsAt(time.Now(), bodies...) }

func requireSetAside(t *testing.T, o ingest.Options, want *request.Request) {
	t.Helper()
	payload, _ := want.Proto()
	require.Equal(t, []string{string(payload)}, setAsideFiles(t, o.SetAside, ".pb"))
}

func TestUnlistedRecordsThatANarrowedTableRejectsAreSetAside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		o, rejected := options(t, &s), logsNow("b", "c")
		acceptAndKill(t, o, logsNow("a", "b", "c"))

		core, logged := observer.New(zap.ErrorLevel)
		o.Tables[0], o.Logger = taking(t, o.Tables[0], "a"), zap.New(core)
		engine := start(t, o)
		require.NoError(t, engine.Accept(t.Context(), logsNow("a", "later")))
		require.NoError(t, engine.Stop(t.Context()))

		require.EqualValues(t, 2, s.rows.Load())
		requireSetAside(t, o, rejected)
		require.Equal(t, ingest.Amount{Records: 2, Files: 1}, engine.Status().Tables[1].SetAside)
		require.Equal(t, 1, logged.Len())
		require.Contains(t, logged.All()[0].ContextMap()["cause"], "lakehouse import")
	})
}

// The removed table has never committed, so nothing in the lake tells that it existed.
func TestUnlistedRecordsOfARemovedTableAreSetAsideThoughTheOtherHasCommitted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var kept, removed sink
		o, rejected := options(t, &kept, &removed), logsNow("b")
		o.Tables[0].Layout = taking(t, o.Tables[0], "a").Layout
		removed.down.Store(true)
		require.EqualValues(t, 1, stored(t, o, &kept, logsNow("a", "b")))

		o.Tables = []ingest.Table{taking(t, o.Tables[0], "a")}
		require.Zero(t, stored(t, o, &kept))
		requireSetAside(t, o, rejected)
	})
}

func TestUnlistedPointsThatNoSchemaHasColumnsForAreSetAside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		o, r := options(t, &s), request.New(request.Metrics)
		r.Envelope = request.NewEnvelope()
		metrics := r.Metrics.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics()
		metrics.AppendEmpty().SetEmptyGauge().DataPoints().AppendEmpty().SetIntValue(1)
		metrics.AppendEmpty().SetEmptyHistogram().DataPoints().AppendEmpty().SetCount(2)
		o.Tables[0].Layout = layoutOf(t, request.Metrics)
		acceptAndKill(t, o, r)

		o.Tables[0].Layout = rowstest.Table{Schema: "pinot"}.Layout(t, request.Metrics)
		require.EqualValues(t, 1, stored(t, o, &s))
		metrics.RemoveIf(func(m pmetric.Metric) bool { return m.Type() == pmetric.MetricTypeGauge })
		requireSetAside(t, o, r)
	})
}

func TestUnlistedRecordsThatAllHaveATableLeaveNoTrace(t *testing.T) {
	for _, hasCondition := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var first, second sink
			o, want := options(t, &first, &second), []int64{1, 2}
			acceptAndKill(t, o, logsNow("a", "b"))

			core, logged := observer.New(zap.WarnLevel)
			o.Tables[0], o.Logger = taking(t, o.Tables[0], "a"), zap.New(core)
			if hasCondition {
				o.Tables[1], want = taking(t, o.Tables[1], "b"), []int64{1, 1}
			}
			engine := start(t, o)
			require.NoError(t, engine.Stop(t.Context()))

			require.Equal(t, want, []int64{first.rows.Load(), second.rows.Load()})
			require.Empty(t, setAsideFiles(t, o.SetAside, ".pb"))
			require.Len(t, engine.Status().Tables, 2)
			require.Empty(t, logged.All())
		})
	}
}

func TestAJournalWithoutARosterThatWasStoppedCleanlyHasNothingToSetAside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		o := options(t, &s)
		o.Tables[0].Layout = taking(t, o.Tables[0], "a").Layout
		require.EqualValues(t, 1, stored(t, o, &s, logsNow("a", "b")))

		o.Tables[0] = taking(t, o.Tables[0], "a")
		acceptAndKill(t, o, logsNow("a", "c"))
		require.EqualValues(t, 1, stored(t, o, &s))
		require.Empty(t, setAsideFiles(t, o.SetAside, ".pb"))
	})
}

func TestEntriesStayUnlistedAcrossRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s, outage sink
		o, rejected := options(t, &s), logsNow("b")
		acceptAndKill(t, o, logsNow("a", "b"))

		lake := o.SetAside
		outage.down.Store(true)
		refuse := func(_, _ string) error { return outage.reachable() }
		o.Tables[0], o.SetAside = taking(t, o.Tables[0], "a"), tabletest.Watched{Store: lake, Before: refuse}
		require.EqualValues(t, 2, stored(t, o, &s, logsNow("a", "later")))
		require.Empty(t, setAsideFiles(t, lake, ".pb"))

		outage.down.Store(false)
		require.Zero(t, stored(t, o, &s))
		requireSetAside(t, o, rejected)
	})
}

func TestTheRosterDoesNotSpeakForEntriesOfARollback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var kept, removed sink
		o, rejected := options(t, &kept, &removed), logsNow("b", "c")
		o.Tables[0], o.Tables[1] = taking(t, o.Tables[0], "a"), taking(t, o.Tables[1], "b")
		former := o.Tables[1]
		o.Recall = func(string) (ingest.Table, error) { return former, nil }
		acceptAndKill(t, o, logsNow("a", "b", "unwanted"))

		// The earlier release had replaced the second table with one for "c", and did not touch the roster.
		head := request.Head{Envelope: request.NewEnvelope(), Records: 3}
		payload, _ := logsNow("a", "b", "c").Proto()
		appendStored(t, o.Journal.FS, "/journal", hex.EncodeToString(append(head.Encode(), payload...)))

		o.Tables = o.Tables[:1]
		require.EqualValues(t, 2, stored(t, o, &kept))
		require.EqualValues(t, 1, removed.rows.Load())
		requireSetAside(t, o, rejected)
	})
}

func TestEntriesWhoseRosterWasDeletedAreUnlisted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		o, rejected := options(t, &s), logsNow("b")
		o.Tables[0] = taking(t, o.Tables[0], "b", "a")
		acceptAndKill(t, o, logsNow("a", "b"))
		require.NoError(t, o.Journal.FS.Remove("/journal/tables.json"))

		lake := o.SetAside
		refuse := func(_, _ string) error { return errors.New("not at this start") }
		o.Tables[0], o.SetAside = taking(t, o.Tables[0], "a"), tabletest.Watched{Store: lake, Before: refuse}
		require.EqualValues(t, 2, stored(t, o, &s, logsNow("a", "later")))
		o.SetAside = lake
		require.Zero(t, stored(t, o, &s))
		requireSetAside(t, o, rejected)
	})
}

func TestManyUnlistedEntriesAreSetAsideSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const entries, latency = 500, 50 * time.Millisecond
		var s sink
		o := options(t, &s)
		s.down.Store(true)
		engine := start(t, o)
		for i := range entries {
			require.NoError(t, engine.Accept(t.Context(), logsNow("a", fmt.Sprint(i))))
		}
		require.NoError(t, engine.Abort())

		s.down.Store(false)
		o.Tables[0] = taking(t, o.Tables[0], "a")
		o.SetAside = tabletest.Watched{Store: o.SetAside, Before: func(_, _ string) error {
			time.Sleep(latency)
			return nil
		}}
		engine = start(t, o)
		time.Sleep(entries * latency / 20)
		require.Equal(t, ingest.Amount{Records: entries, Files: entries}, engine.Status().Tables[1].SetAside)
		require.Zero(t, engine.Status().Tables[1].Waiting.Records)
		require.NoError(t, engine.Stop(t.Context()))
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(setAsideFiles(t, o.SetAside, ".pb")))), entries)
	})
}

package ingest_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/columnartest"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

func TestMain(m *testing.M) {
	columnartest.WarmUp()
	m.Run()
}

// sharing returns the options of a collector that writes two Delta tables of a lake, each with all logs.
func sharing(t *testing.T, lake store.Store) ingest.Options {
	o := options(t, &sink{}, &sink{})
	o.Deduplicate.Window = 10 * time.Minute
	for i, declared := range o.Tables {
		o.Tables[i].Sink = laketable.New(lake, table.Delta.Ref(declared.Name), 0).NewSink(
			table.SinkOptions{Schema: declared.Layout.Schema, Partitions: []string{rows.DateColumn}})
	}
	return o
}

func accept(t *testing.T, engine *ingest.Engine, requests ...*request.Request) {
	for _, r := range requests {
		require.NoError(t, engine.Accept(t.Context(), r))
	}
}

func requireRows(t *testing.T, lake store.Store, want int64) {
	t.Helper()
	for _, name := range []string{"0", "1"} {
		count, _ := table.RowsOf(tabletest.Open(t, lake, name).Files)
		require.Equal(t, want, count)
	}
}

func TestTheLaterCollectorLeavesARepeatOutAndCountsItOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lake := tabletest.Memory()
		a, b := start(t, sharing(t, lake)), start(t, sharing(t, lake))
		accept(t, a, logs(1), logs(2), logs(3))
		accept(t, b, logs(4), logs(2), logs(5))
		require.NoError(t, b.Flush(t.Context()))
		require.NoError(t, a.Flush(t.Context()))
		requireRows(t, lake, 50)
		status := a.Status()
		require.EqualValues(t, 10, status.Duplicates)
		require.EqualValues(t, 20, status.Tables[0].Imported.Records)
		require.Zero(t, status.Tables[0].Errors)
		require.Zero(t, status.Tables[0].Waiting)
		require.Equal(t, 10*time.Minute, status.Tables[0].Window)

		time.Sleep(10 * time.Minute)
		accept(t, a, logs(4))
		require.NoError(t, a.Stop(t.Context()))
		require.NoError(t, b.Stop(t.Context()))
		requireRows(t, lake, 60)
	})
}

func TestWithoutADiskARepeatIsAnsweredAndMakesNoCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lake := tabletest.Memory()
		for range 2 {
			o := sharing(t, lake)
			o.AwaitCommit, o.Journal, o.Commit.Interval = true, ingest.InMemory(), time.Second
			engine := start(t, o)
			accept(t, engine, logs(1))
			require.Zero(t, engine.Status().Tables[0].Version)
			require.NoError(t, engine.Stop(t.Context()))
		}
		requireRows(t, lake, 10)
	})
}

func TestABrokersMessageIsKnownByItsPlaceUnlessItsRecordsAreUnique(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		untimed := func(message string) *request.Request {
			r := request.New(request.Logs)
			r.Envelope, r.Message = request.NewEnvelope(), request.ParseMessage(message)
			r.AppendScope("", "").AppendEmpty()
			return r
		}
		unique := func(message string) *request.Request {
			r := untimed(message)
			r.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0).Attributes().PutStr("log.record.uid", "u")
			return r
		}
		lake := tabletest.Memory()
		dead, alive := sharing(t, lake), sharing(t, lake)
		dead.Deduplicate.OnlyUnique, alive.Deduplicate.OnlyUnique = true, true
		engine := start(t, dead)
		accept(t, engine, untimed("t/0/1"), untimed("t/0/2"), unique("t/0/3"))
		require.NoError(t, engine.Abort())
		engine = start(t, alive)
		accept(t, engine, untimed("t/0/2"), unique("t/0/4"), untimed("t/0/5"))
		require.NoError(t, engine.Stop(t.Context()))

		time.Sleep(100 * 24 * time.Hour)
		require.NoError(t, start(t, dead).Stop(t.Context()))
		requireRows(t, lake, 4)
	})
}

func TestWritersWithDifferentConditionsEachStoreTheirOwnRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lake := tabletest.Memory()
		for _, where := range []string{"one", "another", "one"} {
			o := sharing(t, lake)
			o.Tables[0].Where, o.Tables[1].Where = where, where
			engine := start(t, o)
			accept(t, engine, logs(1))
			require.NoError(t, engine.Stop(t.Context()))
		}
		requireRows(t, lake, 20)
	})
}

// read returns a message as Kafka's receiver gives it with the encoding json: stamped, and with its keys in any order.
func read(t *testing.T, message, text string) *request.Request {
	time.Sleep(time.Microsecond + time.Nanosecond)
	r := request.New(request.Logs)
	r.Envelope, r.Message = request.NewEnvelope(), request.ParseMessage(message)
	at := r.AppendScope("", "")
	at.AppendEmpty()
	at.Log.SetObservedTimestamp(pcommon.NewTimestampFromTime(time.Now()))
	require.NoError(t, at.Log.Body().FromRaw(map[string]any{"text": text, "a": 1, "b": 2, "c": 3, "d": 4}))
	return r
}

func TestAMessageThatIsStampedWhenItIsReadIsStoredOnce(t *testing.T) {
	for _, onlyUnique := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			lake := tabletest.Memory()
			deliver := func(messages ...*request.Request) {
				o := sharing(t, lake)
				o.Deduplicate.OnlyUnique = onlyUnique
				engine := start(t, o)
				accept(t, engine, messages...)
				require.NoError(t, engine.Stop(t.Context()))
			}
			deliver(read(t, "t/0/0", "ping"), read(t, "t/0/1", "ping"), read(t, "t/0/1", "ping"))
			requireRows(t, lake, 2)
			deliver(read(t, "t/0/0", "ping"), read(t, "t/0/1", "ping"), read(t, "t/1/1", "ping"))
			requireRows(t, lake, 3)
			deliver(read(t, "t/0/0", "of a topic that was made anew"), read(t, "t/0/0", "its other part"))
			requireRows(t, lake, 5)
		})
	}
}

func TestAMessageThatIsDeliveredAgainAfterALongPauseIsStoredOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lake := tabletest.Memory()
		crashed := sharing(t, lake)
		engine := start(t, crashed)
		accept(t, engine, read(t, "t/0/0", "committed"))
		require.NoError(t, engine.Flush(t.Context()))
		accept(t, engine, read(t, "t/0/1", "in the journal"), read(t, "t/1/0", "in the journal"))
		require.NoError(t, engine.Abort())

		time.Sleep(24 * time.Hour)
		joining := sharing(t, lake)
		joining.AwaitCommit, joining.Journal = true, ingest.InMemory()
		engine = start(t, joining)
		accept(t, engine, read(t, "t/0/0", "committed"), read(t, "t/0/1", "in the journal"))
		require.NoError(t, engine.Stop(t.Context()))
		requireRows(t, lake, 2)

		time.Sleep(24 * time.Hour)
		engine = start(t, crashed)
		accept(t, engine, read(t, "t/1/0", "in the journal"))
		require.NoError(t, engine.Stop(t.Context()))
		requireRows(t, lake, 3)
	})
}

package ingest_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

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
		require.EqualValues(t, 20, status.Tables[0].Committed.Records)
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

// delivered returns a broker's message of one log.
func delivered(message string, edit func(plog.LogRecord)) *request.Request {
	r := request.New(request.Logs)
	r.Envelope, r.Message = request.NewEnvelope(), request.ParseMessage(message)
	at := r.AppendScope("", "")
	at.AppendEmpty()
	edit(at.Log)
	return r
}

func TestABrokersMessageIsKnownByItsOffsetUnlessItsRecordsAreUnique(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		second := pcommon.NewTimestampFromTime(time.Now())
		coarse := func(message string) *request.Request {
			return delivered(message, func(log plog.LogRecord) { log.SetTimestamp(second) })
		}
		unique := func(message string) *request.Request {
			return delivered(message, func(log plog.LogRecord) { log.Attributes().PutStr("log.record.uid", "u") })
		}
		lake := tabletest.Memory()
		dead, alive := sharing(t, lake), sharing(t, lake)
		dead.Deduplicate.OnlyUnique, alive.Deduplicate.OnlyUnique = true, true
		engine := start(t, dead)
		accept(t, engine, coarse("t/0/1"), coarse("t/0/2"), unique("t/0/3"))
		require.NoError(t, engine.Abort())
		engine = start(t, alive)
		accept(t, engine, coarse("t/0/2"), unique("t/0/4"), coarse("t/0/5"))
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
	return delivered(message, func(log plog.LogRecord) {
		log.SetObservedTimestamp(pcommon.NewTimestampFromTime(time.Now()))
		require.NoError(t, log.Body().FromRaw(map[string]any{"text": text, "a": 1, "b": 2, "c": 3, "d": 4}))
	})
}

// deliver has a new collector store some messages.
func deliver(t *testing.T, o ingest.Options, onlyUnique bool, messages ...*request.Request) {
	o.Deduplicate.OnlyUnique = onlyUnique
	engine := start(t, o)
	accept(t, engine, messages...)
	require.NoError(t, engine.Stop(t.Context()))
}

func TestAMessageThatIsStampedWhenItIsReadIsStoredOnce(t *testing.T) {
	for _, onlyUnique := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			lake, second := tabletest.Memory(), pcommon.NewTimestampFromTime(time.Now())
			parsed := func(message, text string) *request.Request {
				r := read(t, message, text)
				if onlyUnique {
					r.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0).SetTimestamp(second)
				}
				return r
			}
			deliver(t, sharing(t, lake), onlyUnique, parsed("t/0/0", "a"), parsed("t/0/1", "a"), parsed("t/0/1", "a"))
			requireRows(t, lake, 2)
			deliver(t, sharing(t, lake), onlyUnique, parsed("t/0/0", "a"), parsed("t/0/1", "a"), parsed("t/1/1", "a"))
			requireRows(t, lake, 3)
			deliver(t, sharing(t, lake), onlyUnique, parsed("t/0/0", "of a new topic"), parsed("t/0/0", "its rest"))
			requireRows(t, lake, 5)
		})
	}
}

// A topic that is made anew, or another cluster, may have the same line at the same offset.
func TestByDefaultNoMessageIsLostThatMayBeANewEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lake, inTheFile := tabletest.Memory(), pcommon.NewTimestampFromTime(time.Now().Add(time.Nanosecond))
		for round := range 2 {
			deliver(t, sharing(t, lake), true, read(t, "t/0/0", "ping"), delivered("t/0/1", func(plog.LogRecord) {}),
				delivered("t/0/2", func(log plog.LogRecord) { log.SetObservedTimestamp(inTheFile) }))
			requireRows(t, lake, int64(3+2*round)) // The file's line has its producer's time, and so is no new one.
		}
	})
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

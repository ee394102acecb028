package archive

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/xpdata"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// analyticsJob returns a job with analytics, whose lake has one request of logs from yesterday.
func analyticsJob(t testing.TB, r *request.Request) *Job {
	job := newJob()
	job.Analytics = true
	columns := map[request.Signal][]rows.Column{request.Logs: rows.Schemas[0].Columns(request.Logs, nil)}
	layout, err := rows.NewLayout(columns, nil)
	require.NoError(t, err)
	r.Time = (today - 1).Start()
	converter := rows.NewConverter(layout, nil)
	converter.Append(r, 0, math.MaxInt)
	tabletest.Commit(t, job.From, table.Delta.Ref("logs"), today-1, layout.Schema, converter.Batch())
	return job
}

// eventsSharing returns events of as many users. Their resource has the text wherever a summary looks.
func eventsSharing(text string, events int) *request.Request {
	r := request.New(request.Logs)
	at := r.AppendScope("", "")
	for _, key := range []string{"service.name", "event.name", "session.id", "value", text} {
		at.Resource.Attributes().PutStr(key, text)
	}
	for i := range events {
		at.AppendEmpty()
		at.Attributes.PutStr("user.id", strconv.Itoa(i))
	}
	return r
}

// wideEvent returns an event with many keys, longer ones among them sorting first.
func wideEvent(keys int) *request.Request {
	r := request.New(request.Logs)
	at := r.AppendScope("", "")
	at.AppendEmpty()
	at.Log.SetEventName("wide")
	var attributes xpdata.MapBuilder
	for i := range keys {
		attributes.AppendEmpty(strconv.Itoa(i)).SetInt(int64(i))
	}
	attributes.UnsafeIntoMap(at.Attributes)
	return r
}

func summaryFile(t *testing.T, job *Job, table string) []byte {
	data, err := store.Get(t.Context(), job.To, hive.FileKey(table, today-1, (today-1).Start(), 0))
	require.NoError(t, err)
	return data
}

func TestSummariesHoldASharedTextOnce(t *testing.T) {
	// The numbers do not compress away, so a file's size shows how often it holds the text.
	var numbers strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&numbers, "z%x", uint32(i)*2654435761)
	}
	text := numbers.String()
	job := analyticsJob(t, eventsSharing(text, 300))
	runJob(t, job)
	for _, table := range SummaryTables {
		require.Less(t, len(summaryFile(t, job, table)), 6*len(text), table)
	}
	require.Equal(t, []string{text + " 300"}, read(t, job.To, "logs_sources", "service", "event_count"))
	require.Contains(t, read(t, job.To, "logs_json_fields", "field_name", "event_count"), text+" 300")
	require.Contains(t, read(t, job.To, "g_analytics", "user_id", "session_id", "value"), "299 "+text+" <nil>")
	require.Contains(t, read(t, job.To, "g_analytics_snapshot_events", "user_id", "event_id"), "299 "+text)
	require.Contains(t, read(t, job.To, "g_analytics_snapshot_users", "user_id", "session_count"), "299 1")
}

func TestAKeyHoldsALongTextOnlyPastTheBudget(t *testing.T) {
	first, second := strings.Repeat("a", 1000), strings.Repeat("b", 1000)
	long := &longTexts{size: longTextBudget - 1500}
	k := key{long: long}.text(first).number(-7).text(second).text("short")
	require.InDelta(t, len(second), len(k.bytes), 30)
	reader := keyReader{left: string(k.bytes), long: long}
	require.Equal(t, first, reader.text())
	require.Equal(t, int64(-7), reader.number())
	require.Equal(t, second, reader.text())
	require.Equal(t, "short", reader.text())
	require.Empty(t, reader.left)
}

func TestAWideEventIsSummarisedInAFixedOrder(t *testing.T) {
	job := analyticsJob(t, wideEvent(12))
	runJob(t, job)
	require.Equal(t, []string{"[0 1 10 11 2 3 4 5 6 7 8 9]"}, read(t, job.To, "log_batches", "field_names"))
	require.Contains(t, read(t, job.To, "g_analytics", "attributes")[0], " 11:11 ")

	before := summaryFile(t, job, "g_analytics")
	require.NoError(t, job.To.Delete(t.Context(), hive.FileKey("g_analytics", today-1, (today-1).Start(), 0)))
	require.NoError(t, job.summarise(t.Context(), today-1, &Report{}))
	require.Equal(t, before, summaryFile(t, job, "g_analytics"))
}

func BenchmarkArchiveWithAnalytics(b *testing.B) {
	for name, r := range map[string]*request.Request{
		"shared":       eventsSharing(strings.Repeat("x", 1<<20), 50_000),
		"100000 keys":  wideEvent(100_000),
		"1000000 keys": wideEvent(1_000_000),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				b.StopTimer()
				job := analyticsJob(b, r)
				b.StartTimer()
				_, err := job.Run(b.Context())
				require.NoError(b, err)
			}
		})
	}
}

package archive

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

var today = vector.DayOf(time.Now())

// ingest commits one request of logs, ingested on a day. Each log is its body, then attributes as key=value.
func ingest(t *testing.T, root store.Store, schemaName string, day vector.Day, logs ...string) {
	schema, _ := rows.SchemaNamed(schemaName)
	layout, _ := rows.NewLayout(map[request.Signal][]rows.Column{request.Logs: schema.Columns(request.Logs, nil)}, nil)
	r := request.New(request.Logs)
	r.Envelope = request.NewEnvelope()
	r.Time = day.Start()
	at := r.AppendScope("", "")
	for _, log := range logs {
		at.AppendEmpty()
		at.Log.SetTimestamp(1_767_268_800e9)
		at.Log.Body().SetStr(strings.Fields(log)[0])
		for _, pair := range strings.Fields(log)[1:] {
			key, value, _ := strings.Cut(pair, "=")
			at.Attributes.PutStr(key, value)
		}
	}
	converter := rows.NewConverter(layout, nil)
	converter.Append(r, 0, 1<<20)
	tabletest.Commit(t, root, table.Delta.Ref("logs"), day, layout.Schema, converter.Batch())
}

var read = tabletest.Read

func newJob() *Job {
	disk := vfs.NewMemory()
	hot, cold := store.Local(disk, "/hot"), store.Local(disk, "/cold")
	return &Job{From: hot, To: cold, Workspace: "w", Last: today - 1, FileSize: 1 << 20}
}

func runJob(t *testing.T, job *Job) *Report {
	report, err := job.Run(t.Context())
	require.NoError(t, err)
	return report
}

func TestLateRowsAreAddedOnceAndRetentionWaitsForThem(t *testing.T) {
	for schema, body := range map[string]string{"otel": "otel_body", "pinot": "body"} {
		job := newJob()
		logs := deltatable.New(job.From, table.Delta.Ref("logs"), 0)
		guard := func(ctx context.Context, expired *table.Snapshot) ([]table.File, error) {
			return Archived(ctx, job.To, expired)
		}
		expire := func() int {
			outcome, err := upkeep.Expire(t.Context(), logs, time.Hour, guard)
			require.NoError(t, err)
			return outcome.Removed
		}
		ingest(t, job.From, schema, today-3, "a")
		ingest(t, job.From, schema, today-1, "same", "same")
		ingest(t, job.From, schema, today, "unfinished")
		require.Zero(t, expire())
		report := runJob(t, job)
		warned := strings.Contains(report.String(), "lacks the columns otel_attributes, message_id")
		require.Equal(t, schema == "pinot", warned)

		ingest(t, job.From, schema, today-1, "same", "late")
		_, err := upkeep.Compact(t.Context(), logs, upkeep.Policy{TargetSize: 1 << 20, All: true}, nil)
		require.NoError(t, err)
		require.Equal(t, 1, expire())
		runJob(t, job)
		require.Equal(t, 1, expire())
		require.Empty(t, runJob(t, job).Lines)
		yesterday := (today - 1).String()
		same := "same " + yesterday
		want := []string{"a " + (today - 3).String(), same, same, same, "late " + yesterday}
		require.ElementsMatch(t, want, read(t, job.To, "logs", body, hive.DateColumn))
	}
}

func TestSummaries(t *testing.T) {
	job := newJob()
	job.Analytics = true
	ingest(t, job.From, "spotflow", today-1,
		"x host.name=h",
		"y event.name=buy user.id=u session.id=1 value=2",
		"z event.name=buy user.id=u session.id=2 value=3.5",
		"z event.name=see user.id=u session.id=2")
	runJob(t, job)

	batches := read(t, job.To, "log_batches", "org", "event_count", "field_names")
	require.Equal(t, []string{"w 4 [event.name host.name session.id user.id value]"}, batches)
	sources := read(t, job.To, "logs_sources", "source", "event_count", "byte_count")
	require.ElementsMatch(t, []string{"h 1 11", "<nil> 3 113"}, sources)
	fields := read(t, job.To, "logs_json_fields", "hour", "field_name", "event_count")
	require.Contains(t, fields, "2026-01-01 12:00:00 +0000 UTC value 2")
	analytics := read(t, job.To, "g_analytics", "event_id", "session_id", "value")
	require.ElementsMatch(t, []string{"buy 1 2", "buy 2 3.5", "see 2 <nil>"}, analytics)
	users := read(t, job.To, "g_analytics_snapshot_users", "day", "user_id", "event_count", "session_count")
	require.Equal(t, []string{"2026-01-01 u 3 2"}, users)
	events := read(t, job.To, "g_analytics_snapshot_events", "event_id", "value_sum", "value_min", "value_max")
	require.Equal(t, []string{"buy 5.5 2 3.5", "see <nil> <nil> <nil>"}, events)
}

func TestATallyThatSpillsAddsUpTheSame(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	var results [2][]group
	for i, budget := range []int{1 << 30, 20_000} {
		counted, rng := newTally(budget), rand.New(rand.NewPCG(1, 1))
		for range 5000 {
			n := rng.Int64N(100)
			one := totals{Count: 1, First: n, Last: n, Values: 1, Sum: float64(n), Min: float64(n), Max: float64(n)}
			counted.add(key{}.number(rng.Int64N(700)), &one)
		}
		require.Equal(t, i == 1, len(counted.runs) > 5)
		left, err := os.ReadDir(temporary)
		require.NoError(t, err)
		require.Empty(t, left, "a kill would leave these")
		require.NoError(t, counted.each(func(g group) error { results[i] = append(results[i], g); return nil }))
		counted.close()
	}
	require.Equal(t, results[0], results[1])
}

func TestAReplicaFollowsAChangedSummaryAndAFailureIsLogged(t *testing.T) {
	job, replica := newJob(), store.Local(vfs.NewMemory(), "/replica")
	require.NoError(t, replica.Put(t.Context(), "archive/theirs.txt", store.Bytes(nil)))
	for _, want := range []string{"1", "2"} {
		ingest(t, job.From, "otel", today-1, "a")
		runJob(t, job)
		_, err := Replicate(t.Context(), job.To, replica, "w", nil)
		require.NoError(t, err)
		require.Equal(t, []string{want}, read(t, replica, "logs_sources", "event_count"))
	}
	_, err := replica.Stat(t.Context(), "archive/theirs.txt")
	require.NoError(t, err)

	_, err = Replicate(t.Context(), job.To, store.Sub(replica, "archive/theirs.txt"), "w", nil)
	require.Error(t, err)
	logs, _ := job.To.List(t.Context(), hive.AuditRoot+"replication/w/", true)
	require.Len(t, logs, 3)
	text, _ := store.Get(t.Context(), job.To, logs[2].Key)
	require.Contains(t, string(text), "status: failed")
}

// failingOnce fails its first read of a Parquet file.
type failingOnce struct {
	store.Store
	failed atomic.Bool
}

func (s *failingOnce) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if strings.HasSuffix(key, ".parquet") && !s.failed.Swap(true) {
		return nil, errors.New("refused")
	}
	return s.Store.Read(ctx, key, offset, length)
}

func TestAFileWhoseFooterCouldNotBeReadIsNotArchivedWithoutItsColumns(t *testing.T) {
	type row struct {
		Name string `json:"name"`
	}
	job := newJob()
	var batch vector.Structs[row]
	batch.Add(&row{"kept"})
	tabletest.Commit(t, job.From, table.Hive.Ref("events"), today-1, vector.SchemaOf[row](), batch.Take())
	job.From = &failingOnce{Store: job.From}
	_, err := job.Run(t.Context())
	require.ErrorContains(t, err, "refused")
	runJob(t, job)
	require.Equal(t, []string{"kept"}, read(t, job.To, "events", "name"))
}

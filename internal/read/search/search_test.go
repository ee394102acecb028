package search

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/columnartest"
	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

func TestMain(m *testing.M) {
	columnartest.WarmUp()
	m.Run()
}

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// sent is a log to store.
type sent struct {
	body, service, level string
	after                time.Duration // noon
	severity             plog.SeverityNumber
	trace                byte
	attributes           map[string]any
}

func logsOf(t testing.TB, logs ...sent) *request.Request {
	r := request.New(request.Logs)
	for _, s := range logs {
		resource := r.Logs.ResourceLogs().AppendEmpty()
		resource.Resource().Attributes().PutStr("service.name", s.service)
		resource.Resource().Attributes().PutStr("zone", "north")
		log := resource.ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
		log.Body().SetStr(s.body)
		log.SetTimestamp(pcommon.NewTimestampFromTime(noon.Add(s.after)))
		log.SetSeverityNumber(s.severity)
		log.SetSeverityText(s.level)
		log.SetTraceID(pcommon.TraceID{15: s.trace})
		require.NoError(t, log.Attributes().FromRaw(s.attributes))
	}
	return r
}

func commitLogs(t testing.TB, root store.Store, format table.Format, logs ...sent) {
	readtest.Commit(t, root, format.Ref("logs"), "otel", logsOf(t, logs...))
}

func open(t testing.TB, root store.Store, name string) records.Table {
	opened, err := records.Source{Root: root, Name: name}.Open(t.Context())
	require.NoError(t, err)
	return opened
}

var errDown = errors.New("the store is down")

// failing fails the reads of the keys that end so.
func failing(ending string) func(context.Context, string) error {
	return func(_ context.Context, key string) error {
		if strings.HasSuffix(key, ending) {
			return errDown
		}
		return nil
	}
}

func TestANameIsTheDeltaTableOrElseTheArchive(t *testing.T) {
	root := tabletest.Memory()
	_, err := records.Source{Root: root, Name: "logs"}.Open(t.Context())
	require.ErrorIs(t, err, records.ErrNoTable)

	commitLogs(t, root, table.Hive, sent{body: "archived"})
	require.Equal(t, []string{"archived"}, bodies(t, open(t, root, "logs"), LogQuery{}))
	commitLogs(t, root, table.Delta, sent{body: "live"})
	require.Equal(t, []string{"live"}, bodies(t, open(t, root, "LOGS"), LogQuery{}))
	require.Equal(t, []string{"archived"}, bodies(t, open(t, root, "archive.logs"), LogQuery{}))

	_, err = records.Source{Root: root, Name: "../logs"}.Open(t.Context())
	require.ErrorContains(t, err, "its tables are logs, archive.logs")
	_, err = Traces(t.Context(), open(t, root, "logs"), TraceQuery{})
	require.ErrorContains(t, err, "table logs holds no spans")
}

func TestAnArchivesUnreadableFileIsLeftOutAndCanBeNamed(t *testing.T) {
	root := tabletest.Memory()
	commitLogs(t, root, table.Hive, sent{body: "readable"})
	const cold = "archive/logs/part_org_id=all/archive_date=2020-01-01/part-j20200101000000000-00000.parquet"
	require.NoError(t, root.Put(t.Context(), cold, store.Bytes([]byte("no Parquet"))))
	logs := open(t, root, "logs")
	require.Equal(t, []string{"readable"}, bodies(t, logs, LogQuery{Limit: 5}))
	require.ErrorIs(t, logs.Incomplete(), records.ErrIncomplete)
	require.ErrorContains(t, logs.Incomplete(), cold)
}

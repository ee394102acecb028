package status

import (
	"encoding/json"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func callJSON[T any](c client, route, body string, headers ...string) (parsed T) {
	c.t.Helper()
	text, _ := c.call(http.StatusOK, route, body, headers...)
	require.NoError(c.t, json.Unmarshal([]byte(text), &parsed))
	return parsed
}

func logsTable(c client) object {
	tables := callJSON[[]object](c, "GET /api/tables", "")
	require.Len(c.t, tables, 3)
	require.Equal(c.t, "logs", tables[0]["name"])
	return tables[0]
}

func TestAFlushTurnsWaitingRecordsIntoImportedOnes(t *testing.T) {
	c := start(t)
	require.NoError(t, c.service.Accept(t.Context(), sample.NewShop(1).Next(request.Logs, 10)))
	before := logsTable(c)
	require.Subset(t, before, object{"version": nil, "files": nil, "last_commit": nil, "last_error": nil})
	require.Subset(t, before["waiting"], object{"records": 10.0})

	c.call(http.StatusNoContent, "POST /api/flush", "")
	after := logsTable(c)
	require.Subset(t, after, object{"version": 0.0, "files": 1.0, "waiting": object{"records": 0.0, "bytes": 0.0}})
	require.Subset(t, after["imported"], object{"records": 10.0, "files": 1.0})
	require.NotNil(t, after["last_commit"])
}

func TestTheSettingsAndStreamsAreShown(t *testing.T) {
	c := start(t)
	status := callJSON[object](c, "GET /api/status", "")
	require.Subset(t, status, object{"format": "delta", "ack": "journal", "public_url": "https://otlp.example"})
	require.Subset(t, status["commit"], object{"interval_seconds": 3600.0})
	require.Subset(t, status["journal"], object{"max_bytes": float64(10 << 30), "refusing": false})
	require.Equal(t, []object{{"project": "shop", "source": "web", "base_url": "https://otlp.example/otlp/shop/web"}},
		callJSON[[]object](c, "GET /api/streams", ""))
}

func TestWithAckCommitTheStatusHasNoJournal(t *testing.T) {
	status := callJSON[object](start(t, object{"ack": "commit"}), "GET /api/status", "")
	require.NotContains(t, status, "journal")
	require.Subset(t, status["in_memory"], object{"max_bytes": float64(128 << 20), "refusing": false})
}

func TestRefusalsAndMisfitsAreCounted(t *testing.T) {
	c := start(t, object{"promote": []any{object{"attribute": "service.name", "type": "long", "column": "n"}}})
	deep := request.New(request.Logs)
	at := deep.AppendScope("", "")
	at.AppendEmpty()
	sample.Nested(request.MaxDepth+1, true, "x").MoveTo(at.Log.Body())
	require.Error(t, c.service.Accept(t.Context(), deep))
	require.NoError(t, c.service.Accept(t.Context(), sample.NewShop(1).Next(request.Logs, 1)))
	c.call(http.StatusNoContent, "POST /api/flush", "")

	status := callJSON[object](c, "GET /api/status", "")
	require.Subset(t, status, object{"accepted_records": 1.0, "untaken_records": 0.0})
	require.Subset(t, status["refused"], object{"requests": 1.0, "wrong_secret": 2.0, "wrong_path": 1.0})
	require.Subset(t, status["refused"].(object)["last"], object{"cause": request.ErrTooDeep.Error()})
	require.Subset(t, logsTable(c), object{
		"refused": 1.0, "problems_in": []any{object{"kind": "not_convertible", "in": "n", "count": 1.0}},
	})
}

func TestVersionAndFilesFollowOtherWriters(t *testing.T) {
	c := start(t)
	for seed := range uint64(3) {
		require.NoError(t, c.service.Accept(t.Context(), sample.NewShop(seed).Next(request.Logs, 10)))
		c.call(http.StatusNoContent, "POST /api/flush", "")
	}
	logs := service.NewTable(c.service.Settings, c.service.Lake, "logs")
	snapshot, err := logs.Snapshot(t.Context(), table.View{})
	require.NoError(t, err)
	require.NoError(t, logs.Commit(t.Context(), table.Commit{Operation: "DELETE", Remove: snapshot.Files[:2]}))
	require.Eventually(t, func() bool { return logsTable(c)["version"] == 3.0 }, time.Minute, 50*time.Millisecond)
	require.Equal(t, 1.0, logsTable(c)["files"])
}

func TestAFlushNeedNotWaitForAFailingTable(t *testing.T) {
	c := start(t)
	inTheWay, _ := c.service.Lake.LocalPath("logs")
	require.NoError(t, os.WriteFile(inTheWay, nil, 0o600))
	for _, signal := range []request.Signal{request.Logs, request.Traces} {
		require.NoError(t, c.service.Accept(t.Context(), sample.NewShop(1).Next(signal, 10)))
	}
	message, _ := c.call(http.StatusServiceUnavailable, "POST /api/flush?wait=working", "")
	require.Contains(t, message, "Not everything is committed yet: table logs: ")
	require.EqualValues(t, 10, c.service.Engine.Status().Tables[2].Committed.Records)
	require.NoError(t, os.Remove(inTheWay))
}

func TestAnIdleTableWhoseLogIsLostShowsIt(t *testing.T) {
	c := start(t)
	require.NoError(t, c.service.Accept(t.Context(), sample.NewShop(1).Next(request.Logs, 10)))
	c.call(http.StatusNoContent, "POST /api/flush", "")
	log, _ := c.service.Lake.LocalPath("logs/_delta_log")
	require.NoError(t, os.RemoveAll(log))
	require.Eventually(t, func() bool { return logsTable(c)["last_error"] != nil }, time.Minute, 10*time.Millisecond)
	require.Contains(t, logsTable(c)["last_error"], "_delta_log is lost")
	require.Nil(t, callJSON[[]object](c, "GET /api/tables", "")[1]["last_error"], "a table with no commits is well")
}

func TestWhatIsDroppedIsShownWithItsCause(t *testing.T) {
	c := start(t, object{"when_unavailable": "drop", "journal": object{"max_size": "64KiB"}})
	require.NoError(t, c.service.Accept(t.Context(), sample.NewShop(1).Next(request.Logs, 1000)))
	status := callJSON[object](c, "GET /api/status", "")
	require.Subset(t, status, object{"when_unavailable": "drop", "accepted_records": 0.0})
	require.Subset(t, status["dropped"], object{"records": 1000.0})
	require.Subset(t, status["dropped"].(object)["last"], object{"cause": "the request is larger than the journal"})
	require.Subset(t, logsTable(c), object{"dropped": 1000.0, "refused": 0.0})
}

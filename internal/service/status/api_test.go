package status

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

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

const payload = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"hello"}}]}]}]}`

func TestAPayloadTestShowsTheRowsAndStoresNothing(t *testing.T) {
	c := start(t)
	decoded, err := request.FromJSON(request.Logs, []byte(payload))
	require.NoError(t, err)
	binary, err := decoded.Proto()
	require.NoError(t, err)
	for contentType, body := range map[string]string{
		"application/json": payload, "text/plain": "\uFEFF" + payload, "application/x-protobuf": string(binary),
	} {
		rows := callJSON[[]object](c, "POST /api/test/logs?stream=shop/web", body, "Content-Type", contentType)
		require.Len(t, rows, 1)
		require.Equal(t, "logs", rows[0]["table"])
		require.Subset(t, rows[0]["row"], object{"otel_body": "hello", "stream_name": "web", "workspace_id": "w1"})
	}
	c.call(http.StatusNoContent, "POST /api/flush", "")
	require.Nil(t, logsTable(c)["version"])
}

func TestAPayloadTestRefusesWhatItCannotTake(t *testing.T) {
	c := start(t)
	c.call(http.StatusNotFound, "POST /api/test/events", payload)
	message, _ := c.call(http.StatusBadRequest, "POST /api/test/logs", "{")
	require.Contains(t, message, "no OTLP request of logs")
	message, _ = c.call(http.StatusRequestEntityTooLarge, "POST /api/test/logs", strings.Repeat(" ", payloadLimit+1))
	require.Contains(t, message, "1 MiB")

	// Each of the 40 rows repeats the resource's half a mebibyte.
	wide := `{"resourceLogs":[{"resource":{"attributes":[{"key":"k","value":{"stringValue":"` +
		strings.Repeat("x", 1<<19) + `"}}]},"scopeLogs":[{"logRecords":[{}` + strings.Repeat(",{}", 39) + `]}]}]}`
	message, _ = c.call(http.StatusRequestEntityTooLarge, "POST /api/test/logs", wide)
	require.Contains(t, message, "16 MiB")
}

package status

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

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

func previewOf(c client, asked object) previewed {
	body, _ := json.Marshal(asked)
	return callJSON[previewed](c, "POST /api/preview", string(body))
}

func TestAPreviewReadsTheWholePayloadAndDrawsItsBeginning(t *testing.T) {
	c := start(t)
	odd := strings.Replace(payload, `"body"`, `"colour":"red","body"`, 1)
	got := previewOf(c, object{"payload": strings.Repeat(payload+"\n", 150) + odd + "\ngarbage"})
	require.Len(t, got.Rows, drawnRows)
	require.Equal(t, 151, got.Total)
	require.Equal(t, []string{`line 151: OTLP has no member "colour" in LogRecord, so it is left out`}, got.Warnings)
	require.Contains(t, got.Error, "line 152: is not OTLP JSON")
	require.Equal(t, "The payload holds no records.", previewOf(c, object{"payload": "{}"}).WhyNoRows)
}

func TestAPreviewOfADraftGivesItsRowsAndYAMLAndChangesNothing(t *testing.T) {
	c := start(t)
	draft := object{"name": "words", "signals": []string{"logs"}, "where": `log.body == "hello"`, "columns": []object{
		{"name": "word", "type": "path", "source": "body"},
		{"name": "n", "type": "path", "source": "body", "data_type": "long"},
	}}
	got := previewOf(c, object{"payload": payload, "table": draft})
	require.Len(t, got.Rows, 1)
	require.Contains(t, string(got.Rows[0].Row), `"word":"hello","n":null`)
	require.Equal(t, []string{"table words, n: a value does not convert to long"}, got.Warnings)
	require.Contains(t, got.YAML, "tables:\n  - name: logs\n  - name: metrics\n  - name: traces\n  - name: words\n")
	require.Len(t, callJSON[[]object](c, "GET /api/drafts", ""), 3)

	draft["where"] = "false"
	require.Contains(t, previewOf(c, object{"payload": payload, "table": draft}).WhyNoRows, "no table takes them")
	message, _ := c.call(http.StatusBadRequest, "POST /api/preview", `{"table":{"name":"logs","where":"nonsense("}}`)
	require.Contains(t, message, `The table cannot be used: where: "nonsense(" is no condition on logs`)
}

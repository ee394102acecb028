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

const payload = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"hello"}}]}]}]}`

func TestAPayloadTestShowsTheRowsAndStoresNothing(t *testing.T) {
	c := start(t)
	decoded, err := request.FromJSON(request.Logs, []byte(payload))
	require.NoError(t, err)
	binary, err := decoded.Proto()
	require.NoError(t, err)
	for contentType, body := range map[string]string{
		"application/json": payload, "text/plain": "\n" + payload, "application/x-protobuf": string(binary),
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
	require.Contains(t, message, "The receiver would answer 400 at /v1/logs")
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
	many := strings.Replace(payload, `[{"body"`, "["+strings.Repeat("{},\n", 150)+`{"colour":"red","body"`, 1)
	got := previewOf(c, object{"payload": many})
	require.Len(t, got.Rows, drawnRows)
	require.Equal(t, 151, got.Total)
	require.Equal(t, []string{`line 151: OTLP has no member "colour" in LogRecord, so it is left out`}, got.Warnings)
	require.Contains(t, previewOf(c, object{"payload": "{}"}).WhyNoRows, "would find no records")
}

func TestAPreviewSaysWhatTheReceiverWouldDoWithAFormThatOnlyImportReads(t *testing.T) {
	c := start(t)
	with := func(old, replacement string) string { return strings.Replace(payload, old, replacement, 1) }
	for body, want := range map[string]struct {
		rows int
		text string
	}{
		with(`"body"`, `"severityNumber":"ERROR","body"`):             {0, "answer 400 at /v1/logs"},
		with(`"body"`, `"traceId":"AAECAwQFBgcICQoLDA0ODw==","body"`): {0, "answer 400 at /v1/logs"},
		with("logRecords", "logrecords"):                              {0, "answer 200, but store nothing"},
		with("stringValue", "StringValue"):                            {1, "leave out or change some values"},
		with(`[{"logRecords"`, `[{"logrecords":[{}]},{"logRecords"`):  {1, "store only 1 of the 2 records"},
		payload + "\n" + payload:                                      {1, "only the first of the 2 requests"},
	} {
		got := previewOf(c, object{"payload": body})
		require.Equal(t, want.rows, got.Total, body)
		said := got.Error + strings.Join(got.Warnings, "\n")
		require.Contains(t, said, want.text)
		require.Contains(t, said, "Only `lakehouse import` reads this form.")
	}
	broken := previewOf(c, object{"payload": `{"resourceSpans": [{"scopeSpans": 7}]}`})
	require.Contains(t, broken.Error, "answer 400 at /v1/traces")
	require.NotContains(t, broken.Error, "import")

	rows, headers := c.call(http.StatusOK, "POST /api/test/traces", payload)
	require.JSONEq(t, "[]", rows)
	require.Contains(t, headers.Get("Lakehouse-Warning"), "at /v1/traces it stores no logs")
}

func refusalOfDraft(c client, draft object) string {
	body, _ := json.Marshal(object{"payload": payload, "table": draft})
	message, _ := c.call(http.StatusBadRequest, "POST /api/preview", string(body))
	return message
}

func TestANewTableNeverTakesThePlaceOfAnother(t *testing.T) {
	c := start(t)
	require.Contains(t, refusalOfDraft(c, object{"name": "logs", "new": true}), "there is already a table logs")
	require.Contains(t, refusalOfDraft(c, object{"name": "Logs", "new": true}), "another table has this name")
}

func TestADraftWithWhichTheCollectorWouldNotStartGivesNoYAML(t *testing.T) {
	column := func(name, kind string) object {
		return object{"name": name, "type": "path", "path": "body", "source": "body", "data_type": kind}
	}
	draft := func(name string, columns ...object) object { return object{"name": name, "columns": columns} }
	for _, format := range []string{"delta", "hive"} {
		lake := t.TempDir()
		run := func(name, columnName string) client {
			only := column(columnName, "long")
			delete(only, "source")
			tables := []any{object{"name": name, "columns": []any{only}}}
			return start(t, object{"url": lake, "format": format, "ack": "commit", "commit": object{"interval": "1ms"},
				"tables": tables})
		}
		earlier := run("stored", "old")
		require.NoError(t, earlier.service.Accept(t.Context(), sample.NewShop(1).Next(request.Logs, 1)))

		c := run("running", "n")
		const fault = " is long in the table but string in the settings; choose another column name"
		require.Contains(t, refusalOfDraft(c, draft("running", column("n", "string"))), "column n"+fault)
		require.Contains(t, refusalOfDraft(c, draft("stored", column("old", "string"))), "column old"+fault)
		got := previewOf(c, object{"payload": payload, "table": draft("running", column("text", "string"))})
		require.Equal(t, []string{"table running: new rows would no longer fill n"}, got.Warnings)
		require.Contains(t, got.YAML, "name: text")
		if format == "delta" {
			got = previewOf(c, object{"payload": payload, "table": draft("stored", column("text", "string"))})
			require.Contains(t, got.Warnings[0], "the lake already has a table of this name")
		}
	}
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

package endtoend

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
	"github.com/otel-lakehouse/lakehouse/test/distro"
)

type post struct{ signal, contentType, body string }

// postsInEveryForm returns standard requests, the forms that only an import reads, and some that nothing reads.
func postsInEveryForm(t *testing.T) (posts []post) {
	const log = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"severityNumber":17,"body":{"stringValue":"a"}}]}]}]}`
	const id = `"000102030405060708090a0b0c0d0e0f"`
	const span = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":` + id + `,"name":"a","kind":2}]}]}]}`
	with := func(body string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(body) }
	deep := strings.Repeat(`{"arrayValue":{"values":[`, request.MaxDepth+1) + strings.Repeat("]}}", request.MaxDepth+1)
	for signal, bodies := range map[string][]string{
		"logs": {
			log, span, "", "{}", "{", "null", "[" + log + "]", "\uFEFF" + log, log + "\n" + log, log + " garbage",
			`{"data":` + log + "}", with(log, "17", `"ERROR"`), with(log, "17", `"SEVERITY_NUMBER_ERROR"`),
			with(log, "17", "null"), with(log, "17", "NaN"), with(log, "logRecords", "logrecords"),
			with(log, "logRecords", "log_records"), with(log, "scopeLogs", "instrumentationLibraryLogs"),
			with(log, "scopeLogs", "deprecatedScopeLogs"), with(log, `"body"`, `"colour":1,"body"`),
			with(log, `{"stringValue":"a"}`, `{"Value":{"StringValue":"a"}}`), with(log, `{"stringValue":"a"}`, `"a"`),
			with(log, `{"stringValue":"a"}`, deep),
		},
		"traces": {
			span, with(span, id, `"AAECAwQFBgcICQoLDA0ODw=="`), with(span, "resourceSpans", "batches"),
			with(span, `"kind":2`, `"kind":"SERVER"`), log[:len(log)-1] + "," + span[1:],
		},
	} {
		for _, body := range bodies {
			posts = append(posts, post{signal, "application/json", body})
		}
	}
	for _, signal := range request.Signals {
		r := sample.NewShop(1).Next(signal, 3)
		binary, err := r.Proto()
		require.NoError(t, err)
		text, err := r.JSON()
		require.NoError(t, err)
		framed := string([]byte{0, 0, byte(len(binary) >> 8), byte(len(binary))}) + string(binary)
		for _, body := range []string{string(binary), string(binary[:len(binary)-1]), framed, string(text)} {
			posts = append(posts, post{signal.String(), "application/x-protobuf", body})
		}
		posts = append(posts, post{signal.String(), "application/json", string(text)})
	}
	return posts
}

type shownRow struct{ Row struct{ Record string } }

func recordsOf(rows []shownRow) (records []string) {
	for _, row := range rows {
		records = append(records, row.Row.Record)
	}
	return records
}

func TestThePayloadTestAnswersAndShowsWhatTheReceiverDoes(t *testing.T) {
	t.Parallel()
	lake, address := t.TempDir(), distro.FreeAddress()
	whole := []settings{{"name": "record", "type": "body"}}
	c := collector(t, settings{
		"url": lake, "status": settings{"endpoint": address}, "deduplicate": "0s",
		"tables": []settings{{"name": "records", "columns": whole}},
	})
	require.NoError(t, c.Start())
	var shown []string
	outcomes := map[string]int{}
	for _, p := range postsInEveryForm(t) {
		name := fmt.Sprintf("%s %.200q", p.signal, p.body)
		status, _ := call(t, http.MethodPost, "http://"+c.HTTP+"/v1/"+p.signal, p.body, "Content-Type", p.contentType)
		tested, text := call(t, http.MethodPost, "http://"+address+"/api/test/"+p.signal, p.body,
			"Content-Type", p.contentType)
		var rows []shownRow
		if status == http.StatusOK {
			require.NoError(t, json.Unmarshal([]byte(text), &rows), "%s: %s", name, text)
		} else {
			require.Equal(t, http.StatusBadRequest, tested, name)
			require.Contains(t, text, fmt.Sprint("The receiver would answer ", status), name)
		}
		shown = append(shown, recordsOf(rows)...)
		outcomes[fmt.Sprint(tested, len(rows) > 0)]++

		var state struct {
			Accepted int `json:"accepted_records"`
		}
		require.True(t, getJSON(t, "http://"+address+"/api/status", &state))
		require.Len(t, shown, state.Accepted, name)
	}
	require.Len(t, outcomes, 3, "some are stored, some are refused, and some get 200 and are not stored")
	require.NoError(t, c.Stop())

	var stored []string
	for line := range strings.Lines(lakehouse(t, "query", lake, "select record from records", "--format", "json")) {
		var row shownRow
		require.NoError(t, json.Unmarshal([]byte(line), &row.Row))
		stored = append(stored, row.Row.Record)
	}
	require.ElementsMatch(t, stored, shown)
}

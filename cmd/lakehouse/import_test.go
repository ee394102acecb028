package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestImportAndTestNameWhatTheyLeaveOutOrRefuse(t *testing.T) {
	const file = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"kept"},
"colour":"red"}]}]}]}
{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":
{"text":"refused"}}]}]}]}`
	lake, path := t.TempDir(), write(t, filepath.Join(t.TempDir(), "odd.json"), file)
	for _, arguments := range [][]string{{"import", lake, path}, {"test", path}} {
		_, messages := expect(t, 1, "", arguments...)
		require.Contains(t, messages, `odd.json:2: OTLP has no member "colour" in LogRecord, so it is left out`)
		require.Contains(t, messages, `odd.json:4: OTLP has no member "text" in AnyValue`)
	}
	require.Equal(t, "kept", answer(t, lake, "select otel_body from logs"))
}

func TestTestSaysWhyItShowsNoRows(t *testing.T) {
	_, messages := expect(t, 0, `{"resourceLogs":[]}`, "test", "-")
	require.Contains(t, messages, "The payload holds no records.")
}

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/otlpfile"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

// logsFile writes a file to import. See rowstest.Logs for the lines.
func logsFile(t *testing.T, lines ...string) string {
	var data strings.Builder
	require.NoError(t, otlpfile.WriteFramed(&data, rowstest.Logs(lines...)))
	return write(t, filepath.Join(t.TempDir(), "logs.pb"), data.String())
}

// configWith writes a collector's config, whose exporter has some settings in YAML's flow style.
func configWith(t *testing.T, lake, settings string) string {
	text := fmt.Sprintf("exporters: {lakehouse: {url: %q, %s}}", lake, settings)
	return write(t, filepath.Join(t.TempDir(), "config.yaml"), text)
}

func bodies(t *testing.T, lake string) string {
	return answer(t, lake, "select string_agg(otel_body, ' ' order by otel_body) from logs")
}

func TestDeleteShowsTheCountsAndAsks(t *testing.T) {
	lake := t.TempDir()
	do(t, "import", lake, logsFile(t, "a user=1", "gone user=42"))
	words := []string{"delete", lake, "--attr", "user=42", "--format", "csv", "--cache-dir", t.TempDir()}
	counts := "location,table,rows,files\nfile://" + lake + ",logs,1,1\n"
	require.Equal(t, counts, do(t, append(words, "--dry-run")...))
	for _, refusal := range []string{"", "no\n"} {
		_, messages := expect(t, 1, refusal, append(words, "--purge")...)
		require.Regexp(t, `(?s)logs +1 +1.*gives up time travel.*Delete 1 row\?.*nothing was deleted`, messages)
	}
	require.Equal(t, "a gone", bodies(t, lake))
	require.NoDirExists(t, filepath.Join(lake, "audit_logs"))

	out, messages := expect(t, 0, "yes\n", words...)
	require.Equal(t, counts, out)
	require.Equal(t, "a", bodies(t, lake))
	for _, unreached := range []string{"journals", "other machines", "old object versions", "--purge", "--config"} {
		require.Contains(t, messages, unreached)
	}
}

func TestDeleteAsksIfATableCouldNotBeCounted(t *testing.T) {
	lake := t.TempDir()
	do(t, "import", lake, shopFile)
	files, err := filepath.Glob(filepath.Join(lake, "logs", "*", "*.parquet"))
	require.NoError(t, err)
	require.NoError(t, os.Remove(files[0]))
	_, messages := expect(t, 1, "no\n", "delete", lake, "--attr", "user=nobody")
	require.Regexp(t, `(?s)table logs in.*Type yes to go on.*nothing was deleted`, messages)
	require.NoDirExists(t, filepath.Join(lake, "audit_logs"))
}

func TestDeleteCoversTheConfigsCopiesAndNoImportBringsARowBack(t *testing.T) {
	for _, format := range []string{"delta", "hive"} {
		lake, cold, replica := t.TempDir(), t.TempDir(), t.TempDir()
		copies := fmt.Sprintf("archive: {url: %q, replicas: [%q]}", cold, replica)
		config := configWith(t, lake, copies+", format: "+format)
		file := logsFile(t, "a user=1", "gone user=42")
		runJobs := func() {
			do(t, "import", lake, file, "--config", config)
			do(t, "archive", lake, "--to", cold, "--date", time.Now().UTC().Format(time.DateOnly))
			do(t, "replicate", cold, replica)
		}
		runJobs()
		require.Equal(t, "a gone", bodies(t, replica))
		cache := t.TempDir()
		piece := filepath.Join(cache, "files", "0123", "0-4-1f")
		require.NoError(t, os.MkdirAll(filepath.Dir(piece), 0o700))
		write(t, piece, "gone")
		mine := write(t, filepath.Join(cache, "mine.txt"), "")

		_, messages := expect(t, 0, "", "delete", lake, "--where", "otel_attributes['user'] = '42'",
			"--config", config, "--purge", "--yes", "--cache-dir", cache)
		require.Contains(t, messages, "Deleted 3 rows.")
		require.NoFileExists(t, piece)
		require.FileExists(t, mine)
		runJobs()
		for _, root := range []string{lake, cold, replica} {
			require.Equal(t, "a", bodies(t, root))
			do(t, "verify", root)
		}
	}
}

func TestDeleteNamesATableThatItCannotJudgeAndErasesTheOthers(t *testing.T) {
	lake := shopLake(t)
	const count = "select count(*) from logs where otel_severity_number >= 17"
	require.NotEqual(t, "0", answer(t, lake, count))
	spans := answer(t, lake, "select count(*) from traces")
	_, messages := expect(t, 1, "", "delete", lake, "--where", "otel_severity_number >= 17", "--yes")
	require.Contains(t, messages, "table traces in file://"+lake+": the condition cannot be judged")
	require.Equal(t, "0", answer(t, lake, count))
	require.Equal(t, spans, answer(t, lake, "select count(*) from traces"))

	out, messages := expect(t, 1, "", "delete", lake, "--attr", "user.id=42", "--dry-run", "--format", "csv")
	require.Contains(t, out, "llm_calls,,\n")
	require.Equal(t, 1, strings.Count(messages, "cannot be judged"))
}

func TestAPurgeNamesTheTablesThatKeepTheirPast(t *testing.T) {
	lake := t.TempDir()
	do(t, "import", lake, shopFile)
	_, messages := expect(t, 1, "", "delete", lake, "--where", "otel_severity_number >= 17",
		"--purge", "--yes", "--cache-dir", t.TempDir())
	require.Contains(t, messages, "The earlier versions of logs are purged")
	require.Contains(t, messages, "the earlier versions of the tables that failed: metrics, traces")
}

func TestDeleteWarnsOfFilesThatLackTheColumnOnWhichItDepends(t *testing.T) {
	const before = "{type: path, name: text, path: body}"
	const after = before + `, {type: path, name: who, path: "attributes['user']"}`
	for _, format := range []string{"delta", "hive"} {
		for _, condition := range [][]string{{"--attr", "user=42"}, {"--where", "who = '42'"}} {
			lake := t.TempDir()
			for body, columns := range map[string]string{"old": before, "new": after} {
				config := configWith(t, lake, "tables: [{name: logs, columns: ["+columns+"]}], format: "+format)
				do(t, "import", lake, logsFile(t, body+" user=42"), "--config", config)
			}
			_, messages := expect(t, 0, "", append([]string{"delete", lake, "--yes"}, condition...)...)
			require.Equal(t, 1, strings.Count(messages, "written without the column who"), messages)
			require.Equal(t, "old", answer(t, lake, "select text from logs"))
		}
	}
}

func TestAWrongCallOfDeleteChangesNothing(t *testing.T) {
	lake := t.TempDir()
	do(t, "import", lake, logsFile(t, "a user=1"))
	for _, c := range []struct {
		status int
		fault  string
		words  []string
	}{
		{2, "[attr grep where]", []string{"delete", lake, "--yes"}},
		{2, "[attr where]", []string{"delete", lake, "--yes", "--attr", "user=1", "--where", "true"}},
		{2, "--attr user has no value", []string{"delete", lake, "--yes", "--attr", "user="}},
		{2, "--where is empty", []string{"delete", lake, "--yes", "--where", " "}},
		{2, "--table is empty", []string{"delete", lake, "--yes", "--where", "true", "--table", ""}},
		{1, "syntax error", []string{"delete", lake, "--yes", "--where", "otel_body = = 1"}},
		{1, `no table "lgos"`, []string{"delete", lake, "--yes", "--where", "true", "--table", "lgos"}},
	} {
		_, messages := expect(t, c.status, "", c.words...)
		require.Contains(t, messages, c.fault)
	}
	require.Equal(t, "a", bodies(t, lake))
	require.NoDirExists(t, filepath.Join(lake, "audit_logs"))
}

func TestAPersonIsExportedAndErasedByTheSameFlags(t *testing.T) {
	lake := t.TempDir()
	lines := []string{"id user=ada@x.org", "to:Ada@X.org", "sql text=name='ada@x.org' org=y", "kept user=bob org=y"}
	do(t, "import", lake, logsFile(t, lines...))
	for flags, want := range map[string][]string{
		"--attr user=ada@x.org":                 lines[:1],
		"--attr user=ada@x.org --attr user=bob": {lines[0], lines[3]},
		"--grep ada@x.org":                      lines[:3],
		"--grep ada@x.org --attr org=y":         lines[2:3],
		"--grep ada@x.org --grep to:":           lines[1:2],
	} {
		exported := do(t, append([]string{"export", lake, "logs", "--output", "-"}, strings.Fields(flags)...)...)
		require.Equal(t, sample.Records(rowstest.Logs(want...)), recordsIn(t, exported), flags)
		counts := do(t, append([]string{"delete", lake, "--dry-run", "--format", "csv"}, strings.Fields(flags)...)...)
		require.Contains(t, counts, fmt.Sprintf(",logs,%d,1\n", len(want)), flags)
	}
	both := do(t, "export", lake, "logs", "--output", "-", "--grep", "ada", "--where", "otel_body <> 'id'")
	require.Len(t, recordsIn(t, both), 2)

	for _, mode := range []string{"--dry-run", "--yes"} {
		_, messages := expect(t, 0, "", "delete", lake, "--attr", "user=ada@x.org", mode)
		require.Regexp(t, "2 other rows still hold the value as text.*--grep", messages)
	}
	do(t, "delete", lake, "--grep", "ada@x.org", "--yes")
	require.Equal(t, "kept", bodies(t, lake))
	_, messages := expect(t, 0, "", "delete", lake, "--attr", "user=ada@x.org", "--yes")
	require.Contains(t, messages, "No other row holds the value")

	expect(t, 2, "", "delete", lake, "--grep", " ", "--yes")
	expect(t, 2, "", "delete", lake, "--grep", "ada", "--where", "true", "--yes")
	expect(t, 2, "", "export", lake, "logs", "--output", "-", "--grep", "")
}

func TestDeleteNamesADamagedSegmentInTheConfigsJournal(t *testing.T) {
	lake, journal := t.TempDir(), t.TempDir()
	do(t, "import", lake, logsFile(t, "a user=1", "gone user=ada@x.org"))
	segment := write(t, filepath.Join(journal, "00000000000000000001.journal.damaged"), "\x00\xffada@x.org\x01")
	config := configWith(t, lake, fmt.Sprintf("journal: {directory: %q}", journal))
	_, messages := expect(t, 1, "", "delete", lake, "--attr", "user=ada@x.org", "--config", config, "--yes")
	require.Contains(t, messages, segment+" holds the value")
	require.Equal(t, "a", bodies(t, lake))

	do(t, "delete", lake, "--attr", "user=bob@x.org", "--config", config, "--yes")
	_, messages = expect(t, 1, "", "delete", lake, "--where", "otel_body = 'b'", "--config", config, "--dry-run")
	require.Contains(t, messages, segment+" may hold such records")
}

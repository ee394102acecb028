package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/otlpfile"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

const (
	shopFile     = "../../testdata/shop.jsonl"
	shapesConfig = "../../examples/shapes.yaml"
	failedTrace  = "0af7651916cd43dd8448eb211c80319c"
)

func expect(t *testing.T, status int, input string, arguments ...string) (out, messages string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	got := run(t.Context(), arguments, strings.NewReader(input), &stdout, &stderr)
	require.Equal(t, status, got, "%v: %s", arguments, &stderr)
	return stdout.String(), stderr.String()
}

func do(t *testing.T, arguments ...string) string {
	t.Helper()
	out, _ := expect(t, 0, "", arguments...)
	return out
}

// answer returns a query's rows as CSV, without the header.
func answer(t *testing.T, lake, sql string, flags ...string) string {
	t.Helper()
	_, rows, _ := strings.Cut(do(t, append([]string{"query", lake, sql, "--format", "csv"}, flags...)...), "\n")
	return strings.TrimSpace(rows)
}

func write(t *testing.T, path, content string) string {
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func shopLake(t *testing.T) string {
	lake := t.TempDir()
	do(t, "import", lake, shopFile, "--config", shapesConfig)
	return lake
}

func recordsIn(t *testing.T, file string) []string {
	var requests []*request.Request
	reader, decoder := otlpfile.NewReader(strings.NewReader(file)), otlpfile.Decoder{}
	for m, err := reader.Next(); err != io.EOF; m, err = reader.Next() { //nolint:errorlint // Next returns it bare.
		require.NoError(t, err)
		r, err := decoder.Decode(m)
		require.NoError(t, err)
		requests = append(requests, r)
	}
	return sample.Records(requests...)
}

func TestAWrongCallIsStatus2AndAFailureIs1(t *testing.T) {
	lake := shopLake(t)
	for _, arguments := range [][]string{
		{"nonsense"},
		{"tables"},
		{"tables", lake, "--format", "xml"},
		{"tables", "ftp://x"},
		{"query", lake, "select 1", "--since", "01/02/2026"},
		{"export", lake, "logs"},
		{"export", lake, "logs", "--output", "x.txt"},
		{"vacuum", lake, "--older-than", "5m"},
		{"trace", lake, "xyz"},
	} {
		expect(t, 2, "", arguments...)
	}
	for want, arguments := range map[string][]string{
		"there is no lake":         {"tables", filepath.Join(lake, "absent")},
		"the folder above":         {"tables", filepath.Join(lake, "logs")},
		"Tables: events, ":         {"query", lake, "select * from absent"},
		"only rows of the otel":    {"export", lake, "pinot_logs", "--output", "-"},
		"neither as OTTL nor as S": {"export", lake, "logs", "--output", "-", "--where", "nonsense > 1"},
	} {
		_, messages := expect(t, 1, "", arguments...)
		require.Contains(t, messages, want)
	}
}

func TestImportAddsOnlyWhatIsNew(t *testing.T) {
	for _, format := range []string{"delta", "hive"} {
		lake, dir, shop := t.TempDir(), t.TempDir(), sample.NewShop(1)
		settings := "exporters: {lakehouse: {url: elsewhere, format: " + format + "}}"
		config := write(t, filepath.Join(dir, "config.yaml"), settings)
		var lines []string
		for range 4 {
			line, _ := shop.Next(request.Logs, 10).JSON()
			lines = append(lines, string(line)+"\n")
		}
		file := write(t, filepath.Join(dir, "logs é.jsonl"), lines[0]+lines[1]+lines[2][:90])
		_, messages := expect(t, 1, "", "import", lake, file, "--config", config)
		require.Contains(t, messages, "logs é.jsonl:3: the message is cut short\n  The 2 messages before it are stored")
		require.Equal(t, "20", answer(t, lake, "select count(*) from logs"))

		write(t, file, strings.Join(lines[:3], ""))
		do(t, "import", lake, file, file, "--config", config)
		expect(t, 0, strings.ReplaceAll(strings.Join(lines, ""), "\n", "\r\n"), "import", lake, "-", "--config", config)
		exported := do(t, "export", lake, "logs", "--output", "-")
		require.Equal(t, recordsIn(t, strings.Join(lines, "")), recordsIn(t, exported), format)
	}
}

func TestExportFiltersByTimeAndByEitherKindOfCondition(t *testing.T) {
	lake := shopLake(t)
	for _, flags := range [][]string{
		{"--where", "log.severity_number >= SEVERITY_NUMBER_ERROR"},
		{"--where", "otel_attributes['user.id'] = 'u1' and otel_date = '2026-01-01'"},
		{"--since", "2026-01-01", "--until", "2026-01-01T12:00:01Z"},
	} {
		found := recordsIn(t, do(t, append([]string{"export", lake, "logs", "--output", "-"}, flags...)...))
		require.Len(t, found, 1, flags)
		require.Contains(t, found[0], "card declined")
	}
}

func TestExportRetriesOnlyWhatOTLPAllows(t *testing.T) {
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if r.Header.Get("X-Key") != "k" || r.URL.Path != "/v1/logs" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	lake := shopLake(t)
	do(t, "export", lake, "logs", "--endpoint", server.URL, "--header", "X-Key=k")
	expect(t, 1, "", "export", lake, "logs", "--endpoint", server.URL)
	require.EqualValues(t, 3, calls.Load())
}

func TestAsOfReadsThePastAndADeletionVectorHidesRows(t *testing.T) {
	lake := shopLake(t)
	log := filepath.Join(lake, "traces/_delta_log")
	path := answer(t, lake, fmt.Sprintf("select add.path from read_json('%s/*.json') where add is not null", log))
	// The vector is inline, and deletes rows 3 and 4.
	const deleted = `{"storageType":"i","pathOrInlineDv":"^Bg9^0rr910000000000iXQKl0rr91000315c8Xg0@@D7",` +
		`"sizeInBytes":36,"cardinality":2}`
	const entry = `{"commitInfo":{"timestamp":4102444800000}}
{"remove":{"path":%q}}
{"add":{"path":%[1]q,"size":%d,"partitionValues":{"otel_date":"2026-01-01"},"deletionVector":%s}}`
	fileSize := size(t, filepath.Join(lake, "traces", path))
	write(t, filepath.Join(log, "00000000000000000001.json"), fmt.Sprintf(entry, path, fileSize, deleted))
	do(t, "compact", lake, "traces")
	require.Equal(t, "3,2026-01-01", answer(t, lake, "select count(*), max(otel_date) from traces"))
	require.Len(t, recordsIn(t, do(t, "export", lake, "traces", "--output", "-")), 3)
	require.Equal(t, "5", answer(t, lake, "select count(*) from traces", "--as-of", "2099-01-01"))
	require.Equal(t, "0", answer(t, lake, "select count(*) from traces", "--as-of", "2020-01-01"))
}

func size(t *testing.T, path string) int64 {
	info, err := os.Stat(path)
	require.NoError(t, err)
	return info.Size()
}

func TestTraceDrawsSpansAndLogsOnceWhateverTablesHoldThem(t *testing.T) {
	lake := t.TempDir()
	do(t, "import", lake, shopFile)
	do(t, "compact", lake)
	do(t, "archive", lake, "--date", time.Now().UTC().Format(time.DateOnly))
	lines := strings.Split(do(t, "trace", lake, strings.ToUpper(failedTrace)), "\n")
	require.Equal(t, "Trace "+failedTrace+" at 2026-01-01T12:00:00Z: 2 spans and 1 log in 300ms", lines[0])
	for i, pattern := range []string{
		`^checkout: POST /orders +300ms  █+$`,
		`^  checkout: charge card ✗ card declined +200ms   +█+$`,
		`^    · ERROR card declined +◆$`,
	} {
		require.Regexp(t, pattern, lines[2+i])
	}
}

func TestVerifyNamesEachFault(t *testing.T) {
	lake := shopLake(t)
	do(t, "verify", lake)
	file := func(table string) string {
		found, _ := filepath.Glob(filepath.Join(lake, table, "*/*.parquet"))
		return found[0]
	}
	require.NoError(t, os.Remove(file("logs")))
	require.NoError(t, os.Truncate(file("metrics"), 100))
	write(t, file("events"), strings.Repeat("x", int(size(t, file("events")))))
	entry := filepath.Join(lake, "traces/_delta_log/00000000000000000000.json")
	text, _ := os.ReadFile(entry)
	falsify := strings.NewReplacer(`\"numRecords\":5`, `\"numRecords\":6`, `\"http_status\":502`, `\"http_status\":500`)
	write(t, entry, falsify.Replace(string(text)))
	out, _ := expect(t, 1, "", "verify", lake)
	for _, fault := range []string{
		"is missing",
		"has 100 bytes",
		"cannot be read",
		"holds 5 rows, but the log says 6",
		"column http_status has values outside",
	} {
		require.Contains(t, out, fault)
	}
}

func TestRepairMakesATableWithAMissingFileReadableAgain(t *testing.T) {
	lake := shopLake(t)
	files, _ := filepath.Glob(filepath.Join(lake, "traces/*/*.parquet"))
	require.NoError(t, os.Remove(files[0]))
	expect(t, 1, "", "query", lake, "select * from traces")
	_, messages := expect(t, 0, "", "verify", lake, "--repair")
	require.Contains(t, messages, "traces: 1 missing file taken out, 5 rows lost")
	require.Equal(t, "0", answer(t, lake, "select count(*) from traces"))
	do(t, "verify", lake)
}

func TestDuckDBRunsItsOwnDDLAndAthenaGetsAProjection(t *testing.T) {
	cold := filepath.Join(t.TempDir(), "it's cold")
	today := time.Now().UTC().Format(time.DateOnly)
	_, messages := expect(t, 0, "", "archive", shopLake(t), "--to", cold, "--date", today)
	require.Contains(t, messages, "pinot_logs")
	const counts = `select (select count(*) from pinot_logs),
		(select count(*) from traces where archive_date > '2026-01-01'), (select count(*) from log_batches)`
	require.Equal(t, "2,5,1", answer(t, t.TempDir(), do(t, "ddl", cold, "--dialect", "duckdb")+counts))
	const projection = `it\'s cold/archive/logs/part_org_id=${part_org_id}/archive_date=${archive_date}/'`
	require.Contains(t, do(t, "ddl", cold, "--dialect", "Athena"), projection)
	require.Contains(t, do(t, "ddl", cold, "--dialect", "trino"), `"otel_attributes" MAP(VARCHAR, VARCHAR)`)
}

func TestDDLPrintsEachFormatByItselfForTrinosTwoCatalogs(t *testing.T) {
	lake := shopLake(t)
	none, messages := expect(t, 0, "", "ddl", lake, "--only", "hive")
	require.Empty(t, none)
	require.Contains(t, messages, "no table to register")

	do(t, "archive", lake, "--date", time.Now().UTC().Format(time.DateOnly))
	both, messages := expect(t, 0, "", "ddl", lake, "--dialect", "trino")
	require.Contains(t, messages, "--only delta")

	tables, messages := expect(t, 0, "", "ddl", lake, "--dialect", "trino", "--only", "delta")
	require.Empty(t, messages)
	require.NotContains(t, tables, "CREATE TABLE")
	archives := do(t, "ddl", lake, "--dialect", "trino", "--only", "Hive")
	require.NotContains(t, archives, "register_table")
	require.ElementsMatch(t, strings.Split(both, "\n"), strings.Split(tables+archives, "\n"))

	_, messages = expect(t, 2, "", "ddl", lake, "--only", "logs")
	require.Contains(t, messages, "give --only delta or --only hive")
}

func TestOrdinaryVariationsOfAConfigGiveTheSameRows(t *testing.T) {
	const plain = `exporters:
  lakehouse:
    url: ./lake
    schema: keboola
    tables:
      - {name: t, signals: [logs], promote: [{attribute: value, type: long, column: n}]}
`
	preview := func(name, config string) string {
		path := write(t, filepath.Join(t.TempDir(), name), config)
		return do(t, "test", "--config", path, shopFile, "--format", "json")
	}
	want := preview("c.yaml", plain)
	require.Contains(t, want, `"n":15`)
	for _, varied := range []string{
		"\uFEFF" + plain,
		strings.ReplaceAll(plain, "\n", "\r\n"),
		strings.NewReplacer("keboola", "Keboola", "[logs]", "[LOGS]", "long", "Long").Replace(plain),
	} {
		require.Equal(t, want, preview("mé config.yaml", varied))
	}
}

// The fixtures were written by the release of their folder's name, and are never made again.
func TestWhatEarlierReleasesStoredOpensWhole(t *testing.T) {
	fixtures, _ := filepath.Glob("../../testdata/*/stored.zip")
	require.NotEmpty(t, fixtures)
	for _, fixture := range fixtures {
		stored, err := zip.OpenReader(fixture)
		require.NoError(t, err)
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, stored))
		require.NoError(t, stored.Close())
		sent, _ := os.ReadFile(filepath.Join(dir, "sent.jsonl"))
		const counts = `select (select count(*) from logs), (select count(*) from spotflow),
			(select count(*) from pinot), (select count(*) from keboola), (select count(*) from mapped)`
		for _, format := range []string{"delta", "hive"} {
			lake := filepath.Join(dir, format)
			t.Setenv("LAKE_URL", lake)
			t.Setenv("FORMAT", format)
			do(t, "verify", lake)
			require.Equal(t, "2,11,10,11,2", answer(t, lake, counts))
			var exported string
			for _, signal := range request.Signals {
				exported += do(t, "export", lake, signal.String(), "--output", "-")
			}
			require.Equal(t, recordsIn(t, string(sent)), recordsIn(t, exported))

			// Each journal holds the same requests again, waiting.
			config, journal := filepath.Join(dir, "collector.yaml"), filepath.Join(dir, format+"-journal")
			do(t, "drain", "--config", config, "--journal", journal)
			do(t, "compact", lake)
			require.Equal(t, "4,22,20,22,4", answer(t, lake, counts))
		}
		lake := filepath.Join(dir, "delta")
		const archived = "select (select count(*) from archive.logs), (select sum(event_count) from logs_sources)"
		require.Equal(t, "2,2", answer(t, lake, archived))
		require.Equal(t, "WRITE", answer(t, lake, "select distinct operation from commitinfosnapshots"))
	}
}

package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/otlpfile"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

// indexedLake has one compacted file, in which one log tells of a person.
func indexedLake(t *testing.T, person string) string {
	logs := sample.NewShop(1).Next(request.Logs, 15_000)
	log := logs.Logs.ResourceLogs().At(7).ScopeLogs().At(0).LogRecords().At(0)
	log.Body().SetStr("mail to " + person + " bounced")
	log.Attributes().PutStr("user.id", "w17")
	var file bytes.Buffer
	require.NoError(t, otlpfile.WriteFramed(&file, logs))
	lake := t.TempDir()
	do(t, "import", lake, write(t, filepath.Join(t.TempDir(), "logs.pb"), file.String()))
	do(t, "compact", lake)
	return lake
}

// mayHold asks only the indexes.
func mayHold(t *testing.T, lake string, where expr.Expr) bool {
	from := tabletest.Open(t, store.Local(vfs.OS, lake), "logs")
	files, err := scanner.Candidates(t.Context(), from, scanner.Scan{Files: from.Files, Where: where})
	require.NoError(t, err)
	return len(files) > 0
}

func TestErasureTakesAValueOutOfTheIndex(t *testing.T) {
	lake := indexedLake(t, "Wilhelmina")
	word := expr.Search("otel_body", needle.Word("wilhelmina"))
	entry := expr.MentionsEntry("otel_attributes", "user.id", "w17")
	require.True(t, mayHold(t, lake, expr.And(word, entry)))
	require.Contains(t, do(t, "logs", lake, "--since", "2026-01-01", "--word", "wilhelmina"), "bounced")

	do(t, "delete", lake, "--attr", "user.id=w17", "--yes")
	require.False(t, mayHold(t, lake, expr.Or(word, entry)))
	require.Equal(t, "14999", answer(t, lake, "select count(*) from logs"))
}

func TestCompactAddsAMissingIndexOnlyWhenAsked(t *testing.T) {
	lake, nowhere := indexedLake(t, "Wilhelmina"), expr.Search("otel_body", needle.Word("nowhere"))
	entries, err := filepath.Glob(filepath.Join(lake, "logs/_delta_log/*.json"))
	require.NoError(t, err)
	for _, entry := range entries { // An earlier release wrote no such tag.
		text, err := os.ReadFile(entry)
		require.NoError(t, err)
		write(t, entry, strings.ReplaceAll(string(text), `"lakehouse.index"`, `"other"`))
	}
	do(t, "compact", lake)
	require.True(t, mayHold(t, lake, nowhere))
	require.Contains(t, do(t, "logs", lake, "--since", "2026-01-01", "--word", "wilhelmina"), "bounced")

	require.Contains(t, do(t, "compact", lake, "--index", "--format", "csv"), "logs,1,1,")
	require.False(t, mayHold(t, lake, nowhere))
	require.Contains(t, do(t, "compact", lake, "--index", "--format", "csv"), "logs,0,0,")
}

func TestAFileThatCannotBeIndexedIsNotWrittenAgainAndAgain(t *testing.T) {
	lake := indexedLake(t, "Lord \u212aelvin")
	require.True(t, mayHold(t, lake, expr.Search("otel_body", needle.Word("nowhere"))))
	require.Contains(t, do(t, "logs", lake, "--since", "2026-01-01", "--word", "kelvin"), "bounced")
	require.Contains(t, do(t, "compact", lake, "--index", "--format", "csv"), "logs,0,0,")
}

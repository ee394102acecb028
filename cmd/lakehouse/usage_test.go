package main

import (
	"encoding/json"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestUsageAccountsForAllThatTheLakeHolds(t *testing.T) {
	lake := shopLake(t)
	do(t, "import", lake, logsFile(t, "a"))
	do(t, "iceberg", lake)
	do(t, "delete", lake, "--table", "logs", "--where", "otel_severity_number >= 17", "--yes")
	var stored float64
	logs := filepath.Join(lake, "logs")
	require.NoError(t, filepath.WalkDir(logs, func(_ string, entry fs.DirEntry, err error) error {
		if info, _ := entry.Info(); err == nil && !entry.IsDir() {
			stored += float64(info.Size())
		}
		return err
	}))
	out, messages := expect(t, 0, "", "usage", lake, "--format", "json")
	require.Contains(t, messages, "The lake holds")
	previous, shares := stored*1000, 0.0
	for line := range strings.Lines(out) {
		var row map[string]any
		require.NoError(t, json.Unmarshal([]byte(line), &row))
		number := func(column string) float64 { return row[column].(float64) }
		require.LessOrEqual(t, number("bytes"), previous)
		previous, shares = number("bytes"), shares+number("share")
		require.Equal(t, row["table"] == "logs", row["vacuum_until"] != nil)
		if row["table"] == "logs" {
			require.Equal(t, stored, number("bytes")+number("vacuum_bytes")+number("log_bytes")+number("iceberg_bytes"))
		}
	}
	require.InDelta(t, 1, shares, 1e-4)
}

func TestUsageNamesAWrongFlag(t *testing.T) {
	for flag, fault := range map[string]string{"--by=team": "--by must be", "--sample=-1": "cannot be negative"} {
		_, messages := expect(t, 2, "", "usage", t.TempDir(), flag)
		require.Contains(t, messages, fault)
	}
}

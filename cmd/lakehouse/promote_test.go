package main

import (
	"archive/zip"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWhatTheFirstReleaseStoredCanBePromotedAndErased(t *testing.T) {
	stored, err := zip.OpenReader("../../testdata/v1/stored.zip")
	require.NoError(t, err)
	defer stored.Close()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, stored))
	const users = `select (select string_agg(otel_attributes['user.id'], ' ') from logs),
		(select count(*) from pinot where attributes like '%"u1"%'),
		(select count(*) from keboola where attributes like '%"u1"%'),
		(select count(*) from mapped where record like '%"u1"%')`
	for _, format := range []string{"delta", "hive"} {
		lake := filepath.Join(dir, format)
		t.Setenv("LAKE_URL", lake)
		t.Setenv("FORMAT", format)
		do(t, "promote", lake, "--config", configWith(t, lake, "promote: [attribute: user.id]"))
		require.Equal(t, "u1\nu2", answer(t, lake, "select user_id from logs order by 1"))
		require.Contains(t, answer(t, lake, users), ",1,1,1")
		do(t, "delete", lake, "--attr", "user.id=u1", "--config", filepath.Join(dir, "collector.yaml"),
			"--purge", "--yes", "--cache-dir", t.TempDir())
		require.Equal(t, "u2,0,0,0", answer(t, lake, users))
		do(t, "verify", lake)
	}
	require.Equal(t, "1", answer(t, filepath.Join(dir, "delta"), "select sum(event_count) from logs_sources"))
}

func TestPromoteNeedsAConfigThatPromotesSomething(t *testing.T) {
	lake := shopLake(t)
	expect(t, 2, "", "promote", lake)
	_, messages := expect(t, 1, "", "promote", lake, "--config", configWith(t, lake, ""))
	require.Contains(t, messages, "promotes no attribute")
}

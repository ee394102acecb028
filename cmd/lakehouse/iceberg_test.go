package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg/icebergtest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

func TestAMirrorStaysLevelThroughTheCommandsThatChangeItsTable(t *testing.T) {
	lake := shopLake(t)
	root := store.Local(vfs.OS, lake)
	requireLevel := func() {
		t.Helper()
		folder := store.Sub(root, "logs")
		metadata, err := icebergtest.Newest(t.Context(), folder)
		require.NoError(t, err)
		shown, err := icebergtest.Files(t.Context(), folder, metadata.CurrentSnapshot())
		require.NoError(t, err)
		var live []string
		for _, f := range tabletest.Open(t, root, "logs").Files {
			live = append(live, f.Key)
		}
		require.ElementsMatch(t, live, shown)
	}
	_, messages := expect(t, 1, "", "ddl", lake, "--dialect", "snowflake")
	require.Contains(t, messages, "lakehouse iceberg begins one")
	before := answer(t, lake, "select * from logs order by all")

	require.Contains(t, do(t, "iceberg", lake), "/logs/metadata/v1.metadata.json")
	requireLevel()
	_, messages = expect(t, 0, "", "ddl", lake, "--dialect", "bigquery")
	require.Contains(t, messages, "run lakehouse iceberg --rewrite")
	do(t, "iceberg", lake, "--rewrite")
	_, messages = expect(t, 0, "", "ddl", lake, "--dialect", "bigquery")
	require.Empty(t, messages)
	require.Equal(t, before, answer(t, lake, "select * from logs order by all"))

	const oneLog = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"late"}}]}]}]}`
	late := write(t, filepath.Join(t.TempDir(), "late.json"), oneLog)
	for _, command := range [][]string{
		{"import", lake, late}, {"compact", lake}, {"vacuum", lake, "--older-than", "0s", "--force"}, {"verify", lake},
	} {
		do(t, command...)
		requireLevel()
	}
}

func TestIcebergMendsAMirrorWhoseManifestAnotherEngineHasDeleted(t *testing.T) {
	lake := shopLake(t)
	do(t, "iceberg", lake)
	manifests, err := filepath.Glob(filepath.Join(lake, "logs", "metadata", "*-0.avro"))
	require.NoError(t, err)
	require.Len(t, manifests, 1)
	require.NoError(t, os.Remove(manifests[0]))

	require.Contains(t, do(t, "iceberg", lake), "/logs/metadata/v2.metadata.json")
	root := store.Local(vfs.OS, lake)
	folder := store.Sub(root, "logs")
	metadata, err := icebergtest.Newest(t.Context(), folder)
	require.NoError(t, err)
	shown, err := icebergtest.Files(t.Context(), folder, metadata.CurrentSnapshot())
	require.NoError(t, err)
	require.Equal(t, []string{tabletest.Open(t, root, "logs").Files[0].Key}, shown)
}

func TestUnregisterAsksTheCatalogNotToPurge(t *testing.T) {
	lake := shopLake(t)
	do(t, "iceberg", lake)
	folders, err := filepath.Glob(filepath.Join(lake, "*", "metadata"))
	require.NoError(t, err)
	dropped := make(chan string, len(folders))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		metadata, err := os.ReadFile(filepath.Join(lake, path.Base(r.URL.Path), "metadata", "v1.metadata.json"))
		switch {
		case r.URL.Path == "/v1/config":
			_, _ = fmt.Fprint(w, `{"defaults": {}, "overrides": {}}`)
		case err != nil:
			http.Error(w, `{"error": {"message": "no", "type": "NoSuchTableException", "code": 404}}`,
				http.StatusNotFound)
		case r.Method == http.MethodDelete:
			dropped <- r.URL.RequestURI()
			w.WriteHeader(http.StatusNoContent)
		default:
			_, _ = fmt.Fprintf(w, `{"metadata-location": "file:///v1.metadata.json", "metadata": %s}`, metadata)
		}
	}))
	defer server.Close()
	config := write(t, filepath.Join(t.TempDir(), "c.yaml"),
		"exporters: {lakehouse: {iceberg: {catalog: {uri: '"+server.URL+"'}}}}")

	out := do(t, "iceberg", lake, "logs", "gone", "--config", config, "--unregister", "--format", "csv")
	require.Equal(t, "table,unregistered\nlogs,true\ngone,false\n", out)
	require.Equal(t, "/v1/namespaces/otel/tables/logs?purgeRequested=false", <-dropped)
	do(t, "iceberg", lake, "--config", config, "--unregister")
	require.Len(t, dropped, len(folders))
	icebergtest.RequireLevel(t, store.Local(vfs.OS, lake), "logs")

	expect(t, 2, "", "iceberg", lake, "--unregister")
	write(t, config, "exporters: {lakehouse: {}}")
	_, messages := expect(t, 1, "", "iceberg", lake, "--unregister", "--config", config)
	require.Contains(t, messages, "the config has no iceberg.catalog")
}

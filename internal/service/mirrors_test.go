package service

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg/icebergtest"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func TestACatalogThatIsDownShowsInItsJobAndAStopBringsTheMirrorLevel(t *testing.T) {
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.Header.Get("Authorization"), http.StatusServiceUnavailable)
	}))
	defer down.Close()
	config := settings.Default()
	config.URL = t.TempDir()
	mirror := config.Iceberg.GetOrInsertDefault()
	mirror.Interval = time.Hour
	catalog := mirror.Catalog.GetOrInsertDefault()
	catalog.URI, catalog.Properties = down.URL, map[string]configopaque.String{"token": "hunter2"}
	s := start(t, config)
	require.NoError(t, s.Accept(t.Context(), sample.NewShop(1).Next(request.Logs, 10)))
	isCatalog := func(run JobRun) bool { return run.Name == "catalog" }
	eventually(t, func() bool { return slices.ContainsFunc(s.Jobs(), isCatalog) })
	failure := s.Jobs()[slices.IndexFunc(s.Jobs(), isCatalog)].Err
	require.ErrorContains(t, failure, "connecting to the catalog")
	require.NotContains(t, failure.Error(), "hunter2")
	require.NoError(t, s.Stop(t.Context()))

	metadata, err := icebergtest.Newest(t.Context(), store.Sub(s.Lake, "logs"))
	require.NoError(t, err)
	require.Equal(t, "10", metadata.CurrentSnapshot().Summary.Properties["total-records"])
	logs := s.mirrors.tables[request.Logs]
	require.True(t, logs.catalogLevel.Before(logs.mirrorLevel))
}

func TestAWrongIcebergSettingIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"format: hive\niceberg: {}":                        "cannot go with format: hive",
		"iceberg: {interval: 0s}":                          "iceberg.interval: must be above zero",
		"iceberg: {catalog: {type: hive}}":                 "use rest or glue",
		"iceberg: {catalog: {uri: 'https://a:hunter2@c'}}": "iceberg.catalog.uri",
		"iceberg: {catalog: {type: glue, namespace: a.b}}": "it is a Glue database",
	} {
		_, err := parse(t, text)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/connect"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/table/hivetable"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/test/distro"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

// longLog makes a table of so many commits, with the usual checkpoints, that ends with 2,000 files of ten rows.
func longLog(b *testing.B, s store.Store, commits int64) {
	const files = 2000
	var bounds []string // as long as a span file's
	for column := range 30 {
		bounds = append(bounds, fmt.Sprintf(`"otel_column_%d":"%016x"`, column, column))
	}
	stats := fmt.Sprintf(`{"numRecords":10,"minValues":{%[1]s},"maxValues":{%[1]s}}`, strings.Join(bounds, ","))
	file := func(number int64) []*delta.Add {
		return []*delta.Add{{
			Path: fmt.Sprintf("otel_date=2026-01-01/part-%036d.zstd.parquet", number), Size: 1000, Stats: stats,
			PartitionValues: map[string]*string{"otel_date": new("2026-01-01")},
		}}
	}
	log := delta.NewTable(s)
	metadata, err := delta.NewMetadata(b.Context(), []string{"otel_date"}, nil).WithColumns(vector.SchemaOf[datedRow]())
	require.NoError(b, err)
	commit(b, log, &delta.Change{Metadata: metadata})
	for version := int64(1); version < commits; version++ {
		change := &delta.Change{Operation: "WRITE", Add: file(version)}
		if version > files {
			change.Remove = file(version - files)
		}
		commit(b, log, change)
		require.NoError(b, log.SaveMarker(b.Context()))
		require.NoError(b, log.CheckpointIfDue(b.Context()))
	}
}

// BenchmarkTablesCommand times the built `lakehouse tables` on an S3 server that takes 50 ms over each request.
// With 5,000 commits, 99 follow the last checkpoint, which is the worst case.
func BenchmarkTablesCommand(b *testing.B) {
	var delay, requests atomic.Int64
	url := loopback.S3(b, func(http.ResponseWriter, *http.Request) bool {
		requests.Add(1)
		time.Sleep(time.Duration(delay.Load()))
		return true
	})
	root, err := new(connect.Cache).Open(b.Context(), url)
	require.NoError(b, err)
	longLog(b, store.Sub(root, "logs"), 5000)
	delay.Store(int64(requestTime))
	requests.Store(0)
	for b.Loop() {
		out, err := distro.Lakehouse(b.Context(), "tables", url, "--format", "json")
		require.NoError(b, err)
		var listed struct{ Version, Files, Rows int }
		require.NoError(b, json.Unmarshal([]byte(out), &listed))
		require.Equal(b, []int{4999, 2000, 20_000}, []int{listed.Version, listed.Files, listed.Rows})
	}
	b.ReportMetric(float64(requests.Load())/float64(b.N), "requests/op")
}

// BenchmarkOpenArchive counts the requests that open an archive of 2,000 files, without and with its indexes.
func BenchmarkOpenArchive(b *testing.B) {
	const days, filesADay = 10, 200
	root, ref := tabletest.Memory(), table.Hive.Ref("logs")
	var file bytes.Buffer
	w, err := datafile.NewWriter(&file, vector.SchemaOf[datedRow](), datafile.Options{})
	require.NoError(b, err)
	require.NoError(b, w.Close(hivetable.FooterNotes(vector.SchemaOf[datedRow](), w.Stats())))
	for i := range days * filesADay {
		key := hive.FileKey(ref.Folder, vector.Day(i%days), time.Now(), i)
		require.NoError(b, root.Put(b.Context(), key, store.Bytes(file.Bytes())))
	}
	for _, unit := range []string{"requests-unindexed", "requests-indexed"} {
		metered := &loopback.Metered{Store: root}
		opened, err := laketable.Open(b.Context(), metered, ref, table.View{})
		require.NoError(b, err)
		require.Len(b, opened.Files, days*filesADay)
		b.ReportMetric(float64(metered.Requests.Load()), unit)
		require.NoError(b, hivetable.New(root, table.Hive.Ref(ref.Folder)).UpdateIndex(b.Context()))
	}
}

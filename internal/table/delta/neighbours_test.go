package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/columnartest"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// These tests are of tables that other engines have configured or changed.

func TestACountOfNullsInAListIsNotHeldAgainstAFile(t *testing.T) {
	type row struct {
		List []string `json:"list"`
		Text *string  `json:"text"`
	}
	var rows vector.Structs[row]
	rows.Add(&row{List: []string{}, Text: new("")})
	actual := datafile.NewStats(vector.SchemaOf[row](), nil)
	actual.Observe(rows.Take())
	faults := ParseStats(`{"nullCount":{"list":1,"text":1}}`).Faults(actual)
	require.Equal(t, []string{"column text has 0 nulls, but the log says 1"}, faults)
}

// deletions notes what is deleted, in order.
type deletions struct {
	store.Store
	keys []string
}

func (d *deletions) Delete(ctx context.Context, key string) error {
	d.keys = append(d.keys, strings.TrimLeft(strings.TrimPrefix(key, LogFolder), "0"))
	return d.Store.Delete(ctx, key)
}

func TestProtectedCheckpointsGoOnlyAllAtOnceAndAfterTheirCommits(t *testing.T) {
	s := &deletions{Store: memory()}
	table, properties := NewTable(s), maps.Clone(impatient)
	properties["delta.requireCheckpointProtectionBeforeVersion"] = "4"
	commit(t, table, "a", properties)
	put(t, s, EntryKey(1),
		`{"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["checkpointProtection"]}}`)
	commit(t, table, "b", nil)
	commit(t, table, "c", nil)
	require.Zero(t, cleanUp(t, table))
	commit(t, table, "d", nil)
	cleanUp(t, table)
	require.Equal(t, []string{".json", "1.json", "2.json", "3.json", "2.checkpoint.parquet"}, s.keys)
	require.Equal(t, []string{"a", "b", "c", "d"}, paths(t, s))
}

func TestASidecarGoesOnceNoCheckpointNamesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := NewTable(memory())
		for _, path := range []string{"a", "b", "c", "d"} {
			commit(t, table, path, impatient)
		}
		v2 := ".checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json"
		put(t, table.Store, keyPrefix(1)+v2, `{"sidecar":{"path":"expired.parquet"}}`)
		put(t, table.Store, keyPrefix(3)+v2, `{"sidecar":{"path":"named.parquet"}}`)
		put(t, table.Store, sidecarFolder+"expired.parquet")
		put(t, table.Store, sidecarFolder+"named.parquet")
		time.Sleep(72 * time.Hour)
		put(t, table.Store, sidecarFolder+"young.parquet")
		require.NoError(t, cleanUpSidecars(t.Context(), table.Store, 2, time.Now().Add(-24*time.Hour)))
		left, _ := table.Store.List(t.Context(), sidecarFolder, false)
		require.Len(t, left, 2)
		require.Equal(t, sidecarFolder+"named.parquet", left[0].Key)
		require.Equal(t, sidecarFolder+"young.parquet", left[1].Key)
	})
}

func TestStatisticsAreKeptOnlyOfTheColumnsThatTheTableNames(t *testing.T) {
	const list, number = "delta.dataSkippingStatsColumns", "delta.dataSkippingNumIndexedCols"
	for want, properties := range map[string]map[string]string{
		"long text time": {number: "-1"},
		"long text":      {number: "2"},
		"":               {number: "0"},
		"long time":      {number: "1", list: " `Time` , LONG,`text,other`, text.member"},
	} {
		table := NewTable(memory())
		commit(t, table, "first", properties)
		add := &Add{Path: "second", Stats: `{"numRecords":1,"minValues":{"text":"a","long":9007199254740993,"time":0}}`}
		_, err := table.Commit(t.Context(), func(*Snapshot) (*Change, error) { return &Change{Add: []*Add{add}}, nil })
		require.NoError(t, err)
		stats := ParseStats(table.Files()[1].Stats)
		require.Equal(t, want, strings.Join(slices.Sorted(maps.Keys(stats.MinValues)), " "))
		require.Equal(t, strings.Contains(want, "long"), stats.MinValues["long"] == json.Number("9007199254740993"))
		require.EqualValues(t, 1, *stats.NumRecords)
	}
}

func TestStatisticsThatACheckpointHasOnlyAsAStructAreKept(t *testing.T) {
	type parsed struct {
		NumRecords int64    `json:"numRecords"`
		MinValues  columns  `json:"minValues"`
		MaxValues  *columns `json:"maxValues"`
	}
	type add struct {
		Path  string `json:"path"`
		Stats parsed `json:"stats_parsed"`
	}
	type row struct {
		Add add `json:"add"`
	}
	var rows vector.Structs[row]
	least := columns{Text: "a", Long: 1<<53 + 1, Time: time.UnixMilli(1500)}
	rows.Add(&row{add{"file", parsed{NumRecords: 7, MinValues: least}}})
	part := parquetOf(t, &rows)
	var stats string
	visit := func(r checkpointRow) { stats = r.Add.Stats }
	require.NoError(t, eachCheckpointRow(t.Context(), "part.parquet", part, visit))
	const want = `{"minValues":{"long":9007199254740993,"text":"a","time":"1970-01-01T00:00:01.5Z"},"numRecords":7}`
	require.Equal(t, want, stats)
}

// delta-rs gives each remove action tags, which we have no use for.
func TestACheckpointMayHaveAMapThatWeDoNotKnow(t *testing.T) {
	type remove struct {
		Path string            `json:"path"`
		Tags map[string]string `json:"tags"`
	}
	type row struct {
		Remove remove `json:"remove"`
		Txn    Txn    `json:"txn"`
	}
	const count = 100 // enough for dictionaries
	var rows vector.Structs[row]
	for range count {
		rows.Add(&row{remove{"file", map[string]string{"by": "them"}}, Txn{AppID: "writer", Version: 7}})
	}
	part := parquetOf(t, &rows)
	var found []Action
	visit := func(r checkpointRow) { found = append(found, r.Action) }
	require.NoError(t, eachCheckpointRow(t.Context(), "part.parquet", part, visit))
	want := Action{Remove: &Remove{Path: "file"}, Txn: &Txn{AppID: "writer", Version: 7}}
	require.Equal(t, slices.Repeat([]Action{want}, count), found)
}

func TestOnlyATemporaryWritersPositionEverExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := NewTable(memory())
		commit(t, table, "a", nil)
		put(t, table.Store, EntryKey(1), `{"txn":{"appId":"theirs","version":1,"lastUpdated":1}}`)
		change := &Change{Txns: map[string]int64{TemporaryApp + "x": 1}}
		_, err := table.Commit(t.Context(), func(*Snapshot) (*Change, error) { return change, nil })
		require.NoError(t, err)
		require.Equal(t, 9999, time.UnixMilli(*table.Txns["writer"].LastUpdated).UTC().Year())
		require.Equal(t, time.Now().UnixMilli(), *table.Txns[TemporaryApp+"x"].LastUpdated)

		time.Sleep(temporaryTxnAge + time.Hour)
		require.NoError(t, table.Checkpoint(t.Context()))
		reopened, err := load(t, table.Store)
		require.NoError(t, err)
		require.Equal(t, []string{"theirs", "writer"}, slices.Sorted(maps.Keys(reopened.Txns)))
	})
}

func TestMain(m *testing.M) {
	columnartest.WarmUp()
	m.Run()
}

func parquetOf[Row any](t testing.TB, rows *vector.Structs[Row]) []byte {
	var file bytes.Buffer
	w, err := datafile.NewWriter(&file, vector.SchemaOf[Row](), datafile.Options{})
	require.NoError(t, err)
	require.NoError(t, errors.Join(w.Write(rows.Take(), nil), w.Close(nil)))
	return file.Bytes()
}

package observe

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

func creation(id string) string {
	return `{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["somethingNew"]}}` + "\n" +
		`{"metaData":{"id":"` + id + `","schemaString":"{}"}}` + "\n"
}

func commit(t *testing.T, dir string, version int64, lines string) {
	require.NoError(t, store.Local(vfs.OS, dir).Put(t.Context(), delta.EntryKey(version), store.Bytes([]byte(lines))))
}

var read = tabletest.Read

// observed runs a new observer, as a restart would, and returns its notices.
func observed(t *testing.T, options Options) (notices string, _ error) {
	options.Notice = func(text string) { notices += text }
	_, err := New(options).Run(t.Context())
	return notices, err
}

func TestRunsAreIncrementalAndATableMadeAgainIsNoticed(t *testing.T) {
	dir := t.TempDir()
	root, watched := store.Local(vfs.OS, dir), filepath.Join(dir, "sales")
	options := Options{Lake: root, Watch: []string{Self, dir + "/*"}}
	commit(t, filepath.Join(dir, "broken"), 0, "{not json")
	commit(t, watched, 0, creation("first")+`{"add":{"path":"a"}}`)
	_, err := observed(t, options)
	require.ErrorContains(t, err, "broken")
	require.NoError(t, os.RemoveAll(filepath.Join(dir, "broken")))

	commit(t, watched, 1, `{"commitInfo":{"timestamp":1,"inCommitTimestamp":86400000,"operation":"DELETE"}}
{"future":{"x":1}}
{"add":{"path":"a","deletionVector":{"storageType":"i","pathOrInlineDv":"x"}}}
{"remove":{"path":"a"}}
{"add":{"path":"b"}}`)
	for range 2 {
		notices, err := observed(t, options)
		require.NoError(t, err)
		require.Empty(t, notices)
	}
	commits := read(t, root, CommitInfo, "commit_version", "operation", "commit_date")
	require.Equal(t, []string{"1 DELETE 1970-01-02"}, commits)
	require.Contains(t, read(t, root, RawActions, "unknown_action"), `{"future":{"x":1}}`)
	require.Len(t, read(t, root, RawActions, "path"), 8)

	require.NoError(t, os.RemoveAll(watched))
	commit(t, watched, 0, creation("second")+`{"add":{"path":"c"}}`)
	notices, err := observed(t, options)
	require.NoError(t, err)
	require.Contains(t, notices, "made again")
	snapshots := read(t, root, ActionSnapshots, "table_id", "commit_version")
	require.ElementsMatch(t, []string{"first 0", "first 1", "first 1", "second 0"}, snapshots)
}

func TestTheTagOfAnIndexIsNotCopied(t *testing.T) {
	root, watched := store.Local(vfs.NewMemory(), "/lake"), t.TempDir()
	commit(t, watched, 0, creation("id")+`{"add":{"path":"a","tags":{"lakehouse.index":"hashes","owner":"kept"}}}`)
	_, err := observed(t, Options{Lake: root, Watch: []string{watched}})
	require.NoError(t, err)
	for name, column := range map[string]string{RawActions: "add", ActionSnapshots: "add_file"} {
		var tags []string
		keepTags := func(batch arrow.RecordBatch, live []int32) error {
			actions := vector.Named(batch, column).(*array.Struct)
			at, _ := actions.DataType().(*arrow.StructType).FieldIdx("tags")
			tags = append(tags, actions.Field(at).ValueStr(int(live[len(live)-1])))
			return nil
		}
		from := tabletest.Open(t, root, name)
		require.NoError(t, scanner.EachBatch(t.Context(), from, scanner.Scan{Files: from.Files}, keepTags))
		require.Equal(t, []string{`[{"key":"owner","value":"kept"}]`}, tags)
	}
}

func TestACleanedLogStartsFromItsCheckpointAndItsGapIsReported(t *testing.T) {
	watched := t.TempDir()
	checkpoint := delta.LogFolder + "00000000000000000004.checkpoint.6374b053-df23-479b-b2cf-c9c550132b49.json"
	actions := store.Bytes([]byte(creation("id") + `{"add":{"path":"old"}}`))
	require.NoError(t, store.Local(vfs.OS, watched).Put(t.Context(), checkpoint, actions))
	commit(t, watched, 5, `{"add":{"path":"new"}}`)
	for limit, want := range map[int64][]string{0: {"4", "5", "5"}, 1: {"5", "5"}} {
		root := store.Local(vfs.NewMemory(), "/lake")
		notice := func(text string) {
			require.Contains(t, text, "versions 0 to 4 were cleaned up")
			want = append(want, "noticed")
		}
		options := Options{Lake: root, Watch: []string{watched}, SnapshotVersions: limit, Measure: true, Notice: notice}
		observer := New(options)
		_, err := observer.Run(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, append(read(t, root, ActionSnapshots, "commit_version"), "noticed"))
		health := observer.Health()[0]
		require.Equal(t, []int64{5, 2, 2}, []int64{health.Version, health.Files, health.SmallFiles})
	}
}

func TestAPurgesSealIsNotTakenForATableMadeAgain(t *testing.T) {
	root, watched := store.Local(vfs.NewMemory(), "/lake"), t.TempDir()
	options := Options{Lake: root, Watch: []string{watched}}
	commit(t, watched, 0, creation("id")+`{"add":{"path":"a"}}`)
	commit(t, watched, 1, `{"add":{"path":"b"}}`)
	_, err := observed(t, options)
	require.NoError(t, err)

	commit(t, watched, 2, `{"add":{"path":"c"}}`)
	checkpoint := delta.LogFolder + "00000000000000000002.checkpoint.6374b053-df23-479b-b2cf-c9c550132b49.json"
	actions := store.Bytes([]byte(creation("id") + `{"add":{"path":"c"}}`))
	require.NoError(t, store.Local(vfs.OS, watched).Put(t.Context(), checkpoint, actions))
	tabletest.Seal(t, store.Local(vfs.OS, watched), 1)
	notices, err := observed(t, options)
	require.Empty(t, notices)
	require.NoError(t, err)
	require.ElementsMatch(t, []string{"0", "0", "0", "1", "2"}, read(t, root, RawActions, "commit_version"))
}

func TestAPurgesSealIsAGap(t *testing.T) {
	root, watched := store.Local(vfs.NewMemory(), "/lake"), t.TempDir()
	commit(t, watched, 0, creation("id"))
	tabletest.Seal(t, store.Local(vfs.OS, watched), 1)
	commit(t, watched, 2, `{"add":{"path":"c"}}`)
	checkpoint := delta.LogFolder + "00000000000000000002.checkpoint.6374b053-df23-479b-b2cf-c9c550132b49.json"
	actions := store.Bytes([]byte(creation("id") + `{"add":{"path":"c"}}`))
	require.NoError(t, store.Local(vfs.OS, watched).Put(t.Context(), checkpoint, actions))
	notices, err := observed(t, Options{Lake: root, Watch: []string{watched}})
	require.NoError(t, err)
	require.Contains(t, notices, "versions 1 to 1 were cleaned up")
	require.ElementsMatch(t, []string{"0", "0", "2"}, read(t, root, RawActions, "commit_version"))
	require.Equal(t, []string{"2"}, read(t, root, ActionSnapshots, "commit_version"))
}

package iceberg

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/columnartest"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg/icebergtest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

func TestMain(m *testing.M) {
	columnartest.WarmUp()
	m.Run()
}

type row struct {
	Date   vector.Day        `json:"otel_date"`
	Name   string            `json:"name"`
	Value  float64           `json:"value"`
	Labels map[string]string `json:"labels"`
}

var ref = table.Delta.Ref("t")

// lake has one table, which is named t.
type lake struct {
	*testing.T
	root, folder store.Store
	mirror       *Mirror
}

func newLake(t *testing.T) lake {
	root := tabletest.Memory()
	return lake{t, root, store.Sub(root, "t"), New(root, ref)}
}

func (l lake) append(date vector.Day, names ...string) {
	var rows []row
	for _, name := range names {
		rows = append(rows, row{Date: date, Name: name})
	}
	tabletest.Append(l.T, l.root, "t", rows...)
}

// merge makes one file of each date's.
func (l lake) merge() {
	from := tabletest.Open(l.T, l.root, "t")
	byDate := map[vector.Day][]table.File{}
	for _, f := range from.Files {
		byDate[f.Date] = append(byDate[f.Date], f)
	}
	for _, files := range byDate {
		_, err := laketable.New(l.root, ref, 0).Rewrite(l.Context(), table.Rewrite{From: from, Inputs: files, Tier: 1})
		require.NoError(l, err)
	}
}

func (l lake) drop(date vector.Day) {
	files := table.Select(tabletest.Open(l.T, l.root, "t").Files, func(f table.File) bool { return f.Date == date })
	require.NoError(l, laketable.New(l.root, ref, 0).Commit(l.Context(),
		table.Commit{Operation: "DELETE", Remove: files}))
}

// commitAsAnother adds an entry to the log, as another engine would.
func (l lake) commitAsAnother(actions ...delta.Action) { l.commitAt(l.log().Version+1, actions...) }

func (l lake) commitAt(version int64, actions ...delta.Action) {
	var entry []byte
	for _, action := range actions {
		line, err := json.Marshal(action)
		require.NoError(l, err)
		entry = append(append(entry, line...), '\n')
	}
	require.NoError(l, l.folder.Create(l.Context(), delta.EntryKey(version), store.Bytes(entry)))
}

func (l lake) log() *delta.Table {
	log := delta.NewTable(l.folder)
	require.NoError(l, log.Refresh(l.Context()))
	return log
}

func (l lake) vacuum(age time.Duration) (table.Vacuumed, error) {
	return deltatable.New(l.root, ref, 0).Vacuum(l.Context(),
		table.Vacuum{Age: age, Mirrored: l.mirror.ForVacuum(false)})
}

func (l lake) publish() icetable.Metadata {
	_, err := l.mirror.Publish(l.Context())
	require.NoError(l, err)
	return l.check()
}

// check holds each kept snapshot to the files of the Delta version that it names, and the newest to the table's.
func (l lake) check() icetable.Metadata { return l.checkAgainst(l.history()) }

// history returns the live files of each version, by key. The log must be whole.
func (l lake) history() (versions []map[string]*delta.Add) {
	replayed := delta.NewSnapshot()
	for version := range l.log().Version + 1 {
		entry, err := delta.FindEntry(l.Context(), l.folder, version)
		require.NoError(l, err)
		replayed.Apply(entry)
		live := map[string]*delta.Add{}
		for _, add := range replayed.Files() {
			live[store.Unescape(add.Path)] = add
		}
		versions = append(versions, live)
	}
	return versions
}

func (l lake) checkAgainst(history []map[string]*delta.Add) icetable.Metadata {
	metadata, err := icebergtest.Newest(l.Context(), l.folder)
	require.NoError(l, err)
	var files []string
	for _, snapshot := range metadata.Snapshots() {
		files, err = icebergtest.Files(l.Context(), l.folder, &snapshot)
		require.NoError(l, err)
		live := history[icebergtest.DeltaVersion(&snapshot)]
		for _, key := range files {
			require.Contains(l, live, key)
			require.Nil(l, live[key].DeletionVector)
		}
		require.Equal(l, snapshot.Summary.Properties[incompleteProperty] == "", len(files) == len(live))
		require.Equal(l, fmt.Sprint(len(files)), snapshot.Summary.Properties["total-data-files"])
	}
	require.NotContains(l, metadata.CurrentSnapshot().Summary.Properties, incompleteProperty)
	require.Equal(l, slices.Sorted(maps.Keys(history[len(history)-1])), files)
	return metadata
}

func operations(metadata icetable.Metadata) (all []string) {
	for _, snapshot := range metadata.Snapshots() {
		all = append(all, string(snapshot.Summary.Operation))
	}
	return all
}

func TestEachKindOfCommitBecomesItsKindOfSnapshot(t *testing.T) {
	l := newLake(t)
	_, err := l.mirror.Publish(t.Context())
	require.ErrorIs(t, err, table.ErrEmpty)
	l.append(1, "a")
	l.publish()
	l.append(1, "b")
	l.append(1, "c")
	l.merge()
	l.append(2, "d")
	l.drop(1)
	metadata := l.publish()
	require.Equal(t, []string{"append", "append", "replace", "append", "delete"}, operations(metadata))
	require.Equal(t, "2", metadata.Snapshots()[1].Summary.Properties["added-records"])
	require.Equal(t, "1", metadata.CurrentSnapshot().Summary.Properties["total-records"])

	status, err := l.mirror.Publish(t.Context())
	require.NoError(t, err)
	hint, err := store.Get(t.Context(), l.folder, hintKey)
	require.NoError(t, err)
	require.Equal(t, []any{int64(2), "2"}, []any{status.Version, string(hint)}, "nothing new needs no version")
}

func TestACommitOfManyMergesIsOneSnapshotOfAFewManifests(t *testing.T) {
	const dates = 40
	l, rows := newLake(t), []row{}
	for date := range vector.Day(dates) {
		rows = append(rows, row{Date: date})
	}
	for range 2 {
		tabletest.Append(t, l.root, "t", rows...)
		l.publish()
	}
	from, merger := tabletest.Open(t, l.root, "t"), deltatable.New(l.root, ref, 0)
	var merges []table.Staged
	for date := range vector.Day(dates - 1) { // The last date's files must stay in the manifests that lose the others.
		inputs := table.Select(from.Files, func(f table.File) bool { return f.Date == date })
		staged, err := merger.Stage(t.Context(), table.Rewrite{From: from, Inputs: inputs, Tier: 1})
		require.NoError(t, err)
		merges = append(merges, staged)
	}
	_, err := merger.CommitStaged(t.Context(), merges)
	require.NoError(t, err)

	metadata := l.publish()
	require.Equal(t, []string{"append 40", "append 80", "replace 80"}, steps(metadata))
	summary := metadata.CurrentSnapshot().Summary.Properties
	require.Equal(t, []string{"39", "78"}, []string{summary["added-data-files"], summary["deleted-data-files"]})
	manifests, err := l.mirror.readList(t.Context(), metadata.CurrentSnapshot())
	require.NoError(t, err)
	require.Len(t, manifests, 4, "of what was added, what was removed, and what is left of each append")
}

func TestARandomHistoryIsMirroredExactlyByTwoPublishersAndSurvivesVacuums(t *testing.T) {
	for seed := range uint64(3) {
		synctest.Test(t, func(t *testing.T) {
			l, rng := newLake(t), rand.New(rand.NewPCG(seed, 0))
			other := New(l.root, ref)
			l.append(0, "first")
			l.publish()
			for step := range 120 {
				time.Sleep(time.Duration(rng.IntN(20)) * time.Minute)
				switch rng.IntN(30) {
				case 0:
					l.merge()
				case 1:
					l.drop(vector.Day(rng.IntN(4)))
				case 2:
					_, err := l.vacuum(time.Hour)
					require.NoError(t, err)
					l.check()
				default:
					l.append(vector.Day(rng.IntN(4)), fmt.Sprint(step))
				}
				if rng.IntN(4) > 0 {
					l.mirror, other = other, l.mirror
					require.NoError(t, l.mirror.Update(t.Context()))
				}
			}
			metadata := l.publish()
			manifests, err := l.mirror.readList(t.Context(), metadata.CurrentSnapshot())
			require.NoError(t, err)
			require.Less(t, len(manifests), 3*mergedAtOnce)
		})
	}
}

func TestWhatHasExpiredIsDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t)
		for range 30 {
			l.append(1, "a")
			l.publish()
		}
		l.merge()
		l.publish()
		vacuumed, err := l.vacuum(time.Hour)
		require.NoError(t, err)
		require.Empty(t, vacuumed.Deleted)

		time.Sleep(keepSnapshots + time.Minute)
		require.NoError(t, l.mirror.Tidy(t.Context()))
		require.Len(t, l.check().Snapshots(), 1)
		left, err := l.folder.List(t.Context(), table.MirrorFolder, false)
		require.NoError(t, err)
		require.Len(t, left, keptVersions+4) // and the hint, the list, and the manifests of what was added and removed
		vacuumed, err = l.vacuum(time.Hour)
		require.NoError(t, err)
		require.Len(t, vacuumed.Deleted, 30)
	})
}

func TestVacuumSparesWhatTheMirrorShowedUntilLately(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t)
		l.append(1, "a")
		l.publish()
		l.drop(1)
		time.Sleep(48 * time.Hour) // Nothing publishes, so readers still see the file.
		for _, deleted := range []int{0, 1} {
			vacuumed, err := l.vacuum(time.Hour)
			require.NoError(t, err)
			require.Len(t, vacuumed.Deleted, deleted)
			l.check()
			time.Sleep(2 * time.Hour)
		}
	})
}

func TestFilesHaveTheMirrorsFieldIDsOnceItExistsOrTheyAreRewritten(t *testing.T) {
	l := newLake(t)
	l.append(1, "old")
	metadata := l.publish()
	require.Contains(t, metadata.Properties()["schema.name-mapping.default"], `"names":["labels"]`)
	type wider struct {
		row
		Extra []int64 `json:"extra"`
	}
	tabletest.Append(t, l.root, "t", wider{row{Date: 1, Name: "new"}, []int64{7}})
	rewritten, err := l.mirror.RewriteOldFiles(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, 1, rewritten)

	schema := l.publish().CurrentSchema()
	for _, f := range tabletest.Open(t, l.root, "t").Files {
		data, err := store.Get(t.Context(), l.folder, f.Key)
		require.NoError(t, err)
		parquet, err := file.NewParquetReader(bytes.NewReader(data))
		require.NoError(t, err)
		var names []string
		for _, leaf := range parquet.MetaData().Schema.Columns() {
			name, _ := schema.FindColumnName(int(leaf.SchemaNode().FieldID()))
			names = append(names, name)
		}
		require.Equal(t, []string{"otel_date", "name", "value", "labels.key", "labels.value", "extra.element"}, names)
	}
	rows := tabletest.Read(t, l.root, "t", "otel_date", "name")
	require.ElementsMatch(t, []string{"1970-01-02 old", "1970-01-02 new"}, rows)
}

func TestBoundsCoverEveryValueOrAreLeftOut(t *testing.T) {
	l, long := newLake(t), strings.Repeat("z", 100)
	tabletest.Append(t, l.root, "t", row{Date: 3, Name: "a"}, row{Date: 3, Name: long, Value: 2})
	tabletest.Append(t, l.root, "t", row{Date: 4, Value: math.NaN()})
	metadata := l.publish()
	entries, err := icebergtest.Entries(t.Context(), l.folder, metadata.CurrentSnapshot())
	require.NoError(t, err)
	name, _ := metadata.CurrentSchema().FindFieldByName("name")
	value, _ := metadata.CurrentSchema().FindFieldByName("value")
	plain, withNaN := entries[0].DataFile(), entries[1].DataFile()

	require.Equal(t, map[int]any{1000: iceberg.Date(3)}, plain.Partition())
	require.Equal(t, "a", string(plain.LowerBoundValues()[name.ID]))
	require.Greater(t, string(plain.UpperBoundValues()[name.ID]), long)
	require.Equal(t, []byte{0, 0, 0, 0, 0, 0, 0, 0x80}, plain.LowerBoundValues()[value.ID], "minus zero")
	require.Equal(t, map[int]int64{value.ID: 0}, plain.NaNValueCounts())
	require.Equal(t, []int64{2, 0}, []int64{plain.ValueCounts()[name.ID], plain.NullValueCounts()[name.ID]})
	require.NotContains(t, withNaN.UpperBoundValues(), value.ID)
	require.Empty(t, withNaN.NaNValueCounts())
}

func TestAFileThatDeltaRSLeavesInPlaceOfAnotherIsRewrittenBeforeItIsShown(t *testing.T) {
	l := newLake(t)
	l.append(1, "a")
	l.publish()
	old := l.log().Files()[0]
	data, err := store.Get(t.Context(), l.folder, old.Path)
	require.NoError(t, err)
	theirs := *old
	theirs.Path, theirs.Tags = "otel_date=1970-01-02/theirs.parquet", nil
	require.NoError(t, l.folder.Put(t.Context(), theirs.Path, store.Bytes(data)))
	add, _ := json.Marshal(delta.Action{Add: &theirs})
	entry := fmt.Sprintf(`{"commitInfo": {"engineInfo": "delta-rs:py-1.2.0"}}
{"remove": {"path": %q, "dataChange": true}}
%s`, old.Path, add)
	require.NoError(t, l.folder.Create(t.Context(), delta.EntryKey(l.log().Version+1), store.Bytes([]byte(entry))))

	require.Equal(t, []string{"append", "overwrite", "replace"}, operations(l.publish()))
	require.True(t, tabletest.Open(t, l.root, "t").Files[0].ForIceberg)
}

func TestAFileThatAnotherEngineAddsAgainIsShownOnce(t *testing.T) {
	l := newLake(t)
	l.append(1, "a")
	l.publish()
	again := *l.log().Files()[0]
	again.Stats, again.DataChange = "", false
	l.commitAsAnother(delta.Action{Add: &again})
	l.publish()

	l.drop(1)
	again.DataChange = true
	l.commitAsAnother(delta.Action{Add: &again})
	require.Equal(t, "1", l.publish().CurrentSnapshot().Summary.Properties["total-records"], "counted in its footer")
}

func TestAnotherEnginesCommitStopsTheMirrorAndVacuum(t *testing.T) {
	l := newLake(t)
	l.append(1, "a")
	l.publish()
	ours, err := store.Get(t.Context(), l.folder, versionKey(1))
	require.NoError(t, err)
	require.NoError(t, l.folder.Create(t.Context(), versionKey(2), store.Bytes(ours)))
	l.drop(1)

	_, err = l.mirror.Publish(t.Context())
	require.ErrorIs(t, err, errForeignCommit)
	vacuumed, err := l.vacuum(0)
	require.ErrorIs(t, err, errForeignCommit)
	require.Empty(t, vacuumed.Deleted)
	_, err = l.folder.Stat(t.Context(), versionKey(3))
	require.ErrorIs(t, err, store.ErrNotFound)
}

func TestAMirrorThatLostAManifestIsWrittenAfresh(t *testing.T) {
	for _, mend := range []func(lake) error{
		func(l lake) error { return l.mirror.Tidy(l.Context()) },
		func(l lake) error { l.drop(1); return l.mirror.Update(l.Context()) },
	} {
		l := newLake(t)
		l.append(1, "a")
		l.append(2, "b")
		before := l.publish()
		require.NoError(t, l.folder.Delete(t.Context(), partKey(before.CurrentSnapshot().SnapshotID, 0)))
		l.mirror = New(l.root, ref)
		require.NoError(t, mend(l))
		after := l.check()
		require.Equal(t, before.TableUUID(), after.TableUUID())
		require.Equal(t, []string{"overwrite"}, operations(after))
	}
}

// interrupted lets something happen just before its first create.
type interrupted struct {
	store.Store
	meanwhile func()
}

func (s *interrupted) Create(ctx context.Context, key string, content store.Content) error {
	if meanwhile := s.meanwhile; meanwhile != nil {
		s.meanwhile = nil
		meanwhile()
	}
	return s.Store.Create(ctx, key, content)
}

func TestAPublisherThatWasPausedCannotTakeTheMirrorBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t)
		l.append(1, "a")
		l.publish()
		l.append(1, "b")
		paused := New(&interrupted{l.root, func() {
			for range keptVersions + 2 {
				l.append(1, "c")
				l.publish()
			}
			time.Sleep(2 * tidyAge)
			require.NoError(t, l.mirror.Tidy(t.Context()))
		}}, ref)
		status, err := paused.Publish(t.Context())
		require.NoError(t, err)
		hinted, err := paused.readNumber(t.Context(), hintKey)
		require.NoError(t, err)
		require.Equal(t, []int64{keptVersions + 3, keptVersions + 3}, []int64{status.Version, hinted})
		l.check()
	})
}

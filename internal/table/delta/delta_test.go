package delta

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

type columns struct {
	Text string    `json:"text"`
	Long int64     `json:"long"`
	Time time.Time `json:"time"`
}

func load(t testing.TB, s store.Store) (*Table, error) {
	table := NewTable(s)
	return table, table.Refresh(t.Context())
}

func memory() store.Store { return store.Local(vfs.NewMemory(), "/table") }

// commit adds a file, creating the table with the given properties if need be.
func commit(t testing.TB, table *Table, path string, properties map[string]string) {
	t.Helper()
	file := &Add{Path: path, Size: 1, PartitionValues: map[string]*string{}}
	_, err := table.Commit(context.Background(), func(s *Snapshot) (change *Change, err error) {
		if s.IsLive(file) {
			return nil, nil
		}
		change = &Change{Operation: "WRITE", Add: []*Add{file}, Txns: map[string]int64{"writer": 1<<60 + s.Version}}
		if !s.Exists() {
			metadata := NewMetadata(context.Background(), []string{}, properties)
			change.Metadata, err = metadata.WithColumns(vector.SchemaOf[columns]())
		}
		return change, err
	})
	require.NoError(t, err)
	require.NoError(t, table.CheckpointIfDue(context.Background()))
}

func put(t testing.TB, s store.Store, key string, lines ...string) {
	require.NoError(t, s.Put(context.Background(), key, store.Bytes([]byte(strings.Join(lines, "\n")))))
}

func paths(t testing.TB, s store.Store) (found []string) {
	table, err := load(t, s)
	require.NoError(t, err)
	for _, file := range table.Files() {
		found = append(found, file.Path)
	}
	return found
}

var impatient = map[string]string{"delta.checkpointInterval": "2", "delta.logRetentionDuration": "interval 1 hour"}

// cleanUp cleans up as if every entry had expired.
func cleanUp(t *testing.T, table *Table) int {
	deleted, err := table.cleanUpTo(t.Context(), time.Now().Add(time.Hour))
	require.NoError(t, err)
	return deleted
}

func TestACheckpointStandsInForTheLogWhateverTheHintSays(t *testing.T) {
	table := NewTable(memory())
	for _, path := range []string{"a", "b", "c", "d", "e", "f"} {
		commit(t, table, path, impatient)
	}
	require.EqualValues(t, 4, table.hint(t.Context()))
	require.Equal(t, 5, cleanUp(t, table)) // entries 0 to 3, and the checkpoint at 2
	for _, hint := range []string{"", "{broken", `{"version":99}`} {
		put(t, table.Store, hintKey, hint)
		reopened := NewTable(table.Store)
		require.NoError(t, reopened.Refresh(t.Context()))
		require.Equal(t, table.Txns, reopened.Txns)
		require.Equal(t, table.Metadata, reopened.Metadata)
		require.Equal(t, []string{"a", "b", "c", "d", "e", "f"}, paths(t, table.Store))
	}
}

func TestARunOfEntriesEndsAtTheFirstThatIsMissing(t *testing.T) {
	s := memory()
	for _, version := range []int64{1, 2, 4} {
		put(t, s, EntryKey(version), "{}")
	}
	put(t, s, EntryKey(5), "{broken")
	entries, err := readEntries(t.Context(), s, 1, 5)
	require.NoError(t, err)
	require.Len(t, entries, 2)
	require.Equal(t, []int64{1, 2}, []int64{entries[0].Version, entries[1].Version})
	_, err = readEntries(t.Context(), s, 4, 3)
	require.ErrorContains(t, err, EntryKey(5))
}

// sleepyStore runs a function just before its first create.
type sleepyStore struct {
	store.Store
	meanwhile func()
}

func (s *sleepyStore) Create(ctx context.Context, key string, content store.Content) error {
	if meanwhile := s.meanwhile; meanwhile != nil {
		s.meanwhile = nil
		meanwhile()
	}
	return s.Store.Create(ctx, key, content)
}

func TestAWriterThatSleepsThroughACleanUpStillLands(t *testing.T) {
	for _, when := range []string{"while idle", "inside its commit", "while creating the table"} {
		t.Run(when, func(t *testing.T) {
			busy := NewTable(memory())
			sleepy := &sleepyStore{Store: busy.Store}
			sleeper := NewTable(sleepy)
			if when != "while creating the table" {
				commit(t, sleeper, "a", impatient)
			}
			sleepy.meanwhile = func() {
				for _, path := range []string{"a", "b", "c", "d", "e"} {
					commit(t, busy, path, impatient)
				}
				require.Positive(t, cleanUp(t, busy))
			}
			if when == "while idle" {
				require.NoError(t, sleepy.Create(t.Context(), "wake", store.Bytes(nil)))
			}
			commit(t, sleeper, "z", impatient)
			require.Equal(t, []string{"a", "b", "c", "d", "e", "z"}, paths(t, busy.Store), when)
		})
	}
}

// losingStore turns down every create, as if another writer were always first.
type losingStore struct{ store.Store }

func (losingStore) Create(context.Context, string, store.Content) error { return store.ErrExists }

func TestACommitThatKeepsLosingGivesUpOrEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := NewTable(losingStore{memory()})
		plan := func(*Snapshot) (*Change, error) { return &Change{}, nil }
		began := time.Now()
		conflicts, err := table.Commit(t.Context(), plan)
		require.EqualError(t, err, "other writers took each version first")
		require.Equal(t, 50, conflicts)
		require.InDelta(t, 16, time.Since(began).Seconds(), 6) // Forty of the pauses are 256 to 512 ms.

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = table.Commit(ctx, plan)
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestAGapInTheLogIsNeverFilled(t *testing.T) {
	table := NewTable(memory())
	for _, path := range []string{"a", "b", "c"} {
		commit(t, table, path, nil)
	}
	require.NoError(t, table.Store.Delete(t.Context(), EntryKey(1)))
	_, err := load(t, table.Store)
	require.ErrorContains(t, err, "no entry or checkpoint for version 1")
}

const (
	protocolLine = `{"protocol":{"minReaderVersion":3,"minWriterVersion":7,` +
		`"readerFeatures":["v2Checkpoint"],"writerFeatures":["v2Checkpoint"]}}`
	metadataLine = `{"metaData":{"id":"x","future":1,"format":{"provider":"parquet"},` +
		`"schemaString":"{\"type\":\"struct\",\"fields\":[]}"}}`
)

func checkpointOf(t testing.TB, lines ...string) string {
	var rows vector.Structs[checkpointRow]
	for _, line := range lines {
		var row checkpointRow
		require.NoError(t, json.Unmarshal([]byte(line), &row))
		rows.Add(&row)
	}
	return string(parquetOf(t, &rows))
}

func TestOtherEnginesCheckpoints(t *testing.T) {
	const (
		at5, at6 = LogFolder + "00000000000000000005.checkpoint.", LogFolder + "00000000000000000006.checkpoint."
		v2, part = at5 + "6374b053-df23-479b-b2cf-c9c550132b49", LogFolder + "_sidecars/part.parquet"
		header   = `{"checkpointMetadata":{"version":5}}`
	)
	a, b, sidecar := `{"add":{"path":"a"}}`, `{"add":{"path":"b%20b"}}`, `{"sidecar":{"path":"part.parquet"}}`
	for name, files := range map[string]map[string]string{
		"in parts": {
			at5 + "0000000001.0000000002.parquet": checkpointOf(t, protocolLine, a),
			at5 + "0000000002.0000000002.parquet": checkpointOf(t, metadataLine, b),
			at6 + "0000000001.0000000002.parquet": "its other part was never written",
		},
		"V2 as JSON": {
			v2 + ".json": strings.Join([]string{header, protocolLine, metadataLine, sidecar}, "\n"),
			part:         checkpointOf(t, a, b),
		},
		"V2 as Parquet": {
			v2 + ".parquet": checkpointOf(t, protocolLine, metadataLine, sidecar),
			part:            checkpointOf(t, a, b),
			at6 + "parquet": "damaged, so the one before is used",
		},
	} {
		s := memory()
		for key, content := range files {
			put(t, s, key, content)
		}
		put(t, s, EntryKey(6), `{"somethingNew":{"x":1}}`, `{"remove":{"path":"b b"}}`, `{"add":{"path":"c"}}`)
		require.Equal(t, []string{"a", "c"}, paths(t, s), name)
	}
}

func withProperty(pair string) string {
	return strings.Replace(metadataLine, `"future":1`, `"configuration":{`+pair+`}`, 1)
}

func withColumn(field string) string {
	return strings.Replace(metadataLine, `[]`, `[`+strings.ReplaceAll(field, `"`, `\"`)+`]`, 1)
}

func TestAFeatureThatWeDoNotHonourIsNamed(t *testing.T) {
	for feature, line := range map[string]string{
		"rowTracking":      `{"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["rowTracking"]}}`,
		"checkConstraints": withProperty(`"delta.constraints.positive":"long > 0"`),
		"columnMapping":    withProperty(`"delta.columnMapping.mode":"name"`),
		"generatedColumns": withColumn(`{"name":"n","type":"long","metadata":{"delta.generationExpression":"1"}}`),
	} {
		table := NewTable(memory())
		commit(t, table, "a", nil)
		put(t, table.Store, EntryKey(1), line)
		_, err := table.Commit(t.Context(), func(*Snapshot) (*Change, error) { return &Change{}, nil })
		require.ErrorContains(t, err, feature)
	}
}

func TestAppendOnlyAllowsRearrangingButNotRemoving(t *testing.T) {
	table := NewTable(memory())
	commit(t, table, "a", map[string]string{"delta.appendOnly": "true"})
	_, err := table.Commit(t.Context(), func(s *Snapshot) (*Change, error) {
		return &Change{Remove: s.Files()}, nil
	})
	require.ErrorContains(t, err, "appendOnly")
	_, err = table.Commit(t.Context(), func(s *Snapshot) (*Change, error) {
		return &Change{Remove: s.Files(), Rearranges: true}, nil
	})
	require.NoError(t, err)
}

func TestInCommitTimestampsOnlyRise(t *testing.T) {
	table := NewTable(memory())
	commit(t, table, "a", map[string]string{"delta.enableInCommitTimestamps": "true"})
	put(t, table.Store, EntryKey(1), `{"commitInfo":{"inCommitTimestamp":9000000000000}}`)
	commit(t, table, "b", nil)
	committed, err := table.LastCommit(t.Context())
	require.NoError(t, err)
	require.EqualValues(t, 9000000000001, committed.UnixMilli())
}

func TestStatisticsRoundOutwards(t *testing.T) {
	describe := func(rows ...columns) (string, *datafile.Stats) {
		var batch vector.Structs[columns]
		for _, row := range rows {
			batch.Add(&row)
		}
		stats := datafile.NewStats(vector.SchemaOf[columns](), nil)
		stats.Observe(batch.Take())
		return EncodeStats(stats), stats
	}
	text, actual := describe(columns{strings.Repeat("a", 47) + "é", 1<<53 + 1, time.UnixMicro(1001)})
	require.JSONEq(t, `{"numRecords":1,"nullCount":{"text":0,"long":0,"time":0},
		"minValues":{"text":"`+strings.Repeat("a", 47)+`","long":9007199254740993,"time":"1970-01-01T00:00:00.001Z"},
		"maxValues":{"text":"`+strings.Repeat("a", 46)+`b","long":9007199254740993,"time":"1970-01-01T00:00:00.002Z"}}`,
		text)
	require.Contains(t, text, "9007199254740993")
	require.Empty(t, ParseStats(text).Faults(actual))

	other, actual := describe(
		columns{strings.Repeat("\U0010ffff", 20), 1<<53 + 2, time.UnixMicro(9000)},
		columns{"b", 0, time.UnixMicro(0)})
	require.NotContains(t, ParseStats(other).MaxValues, "text")
	require.Len(t, ParseStats(text).Faults(actual), 4)
}

func TestANewColumnKeepsWhatOthersPutInTheSchema(t *testing.T) {
	const theirs = `{"name":"price","type":"decimal(9,2)","nullable":true,` +
		`"metadata":{"comment":"kept","id":9007199254740993}}`
	metadata := Metadata{SchemaString: `{"type":"struct","fields":[` + theirs + `]}`}
	wider, err := metadata.WithColumns(vector.SchemaOf[columns]())
	require.NoError(t, err)
	require.Contains(t, wider.SchemaString, theirs+`,{"name":"text","type":"string"`)
	_, err = wider.WithColumns(arrow.NewSchema([]arrow.Field{{Name: "long", Type: vector.String}}, nil))
	require.EqualError(t, err,
		"column long is long in the table but string in the settings; choose another column name")
}

func TestADeletionVectorInAFile(t *testing.T) {
	bitmap, _ := roaring64.BitmapOf(3, 7, 1<<33).ToBytes()
	body := append(binary.LittleEndian.AppendUint32(nil, vectorMagic), bitmap...)
	file := binary.BigEndian.AppendUint32([]byte{1}, uint32(len(body)))
	file = binary.BigEndian.AppendUint32(append(file, body...), crc32.ChecksumIEEE(body))
	s := memory()
	// The name and its Z85 form are the protocol's example.
	put(t, s, "ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin", string(file))
	deletions := DeletionVector{"u", "ab^-aqEH.-t@S}K{vb[*k^", new(int32(1)), int32(len(body)), 3}
	deleted, err := deletions.Read(t.Context(), s)
	require.NoError(t, err)
	require.Equal(t, []uint64{3, 7, 1 << 33}, deleted.ToArray())
}

func TestAPathCannotLeaveTheTable(t *testing.T) {
	for path, want := range map[string]string{
		"a%20b/c": "a b/c", "file:/lake/t/x": "x", "/lake/t/x": "x",
		"../x": "", "s3://other/x": "", "a/%2e%2e/%2e%2e/x": "",
	} {
		key, err := (&Add{Path: path}).Key("file:///lake/t")
		require.Equal(t, want, key)
		require.Equal(t, want == "", err != nil)
	}
}

// exercise does all that is done with a log that opens.
func exercise(t *testing.T, s store.Store) {
	table, err := load(t, s)
	if err != nil {
		return
	}
	_, _ = table.Metadata.WithColumns(vector.SchemaOf[columns]())
	for _, file := range table.Files() {
		require.True(t, table.IsLive(file))
		_, _ = file.Key("file:///table")
		_, _ = LiveRows(file.Stats, file.DeletionVector)
	}
	if table.CheckWritable() == nil {
		_, err := table.writeCheckpoint(t.Context(), io.Discard)
		require.NoError(t, err)
	}
}

func FuzzEntry(f *testing.F) {
	f.Add(protocolLine + "\n" + metadataLine + "\n" +
		`{"add":{"path":"a%20","stats":"{\"numRecords\":1}","deletionVector":{"storageType":"i","offset":1}}}`)
	f.Add(withColumn(`{"name":"m","type":{"type":"map","keyType":"string","valueType":"decimal(3,1)"}}`))
	f.Add(`{"commitInfo":{"timestamp":"x"}}` + "\n" + `{"remove":{"path":"a","deletionTimestamp":null}}` + "\n" +
		`{"txn":{"appId":"a","version":1}}`)
	f.Fuzz(func(t *testing.T, entry string) {
		s := memory()
		put(t, s, EntryKey(0), entry)
		exercise(t, s)
	})
}

func FuzzCheckpoint(f *testing.F) {
	f.Add([]byte(checkpointOf(f, protocolLine, metadataLine,
		`{"add":{"path":"a","partitionValues":{"p":null}}}`, `{"txn":{"appId":"a"}}`)))
	f.Fuzz(func(t *testing.T, checkpoint []byte) {
		s := memory()
		put(t, s, LogFolder+"00000000000000000001.checkpoint.parquet", string(checkpoint))
		exercise(t, s)
	})
}

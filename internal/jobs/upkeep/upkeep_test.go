package upkeep

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

type row struct {
	Date    vector.Day `json:"otel_date"`
	Service string     `json:"otel_service_name"`
}

// theirRow has a column that another engine added, of a type that our own pages do not cover.
type theirRow struct {
	row
	Extra *struct {
		N int64 `json:"n"`
	} `json:"extra"`
}

func appendRows[T any](t *testing.T, s store.Store, rows ...T) {
	var batch vector.Structs[T]
	for _, r := range rows {
		batch.Add(&r)
	}
	sink := lake.NewDeltaSink(s, vector.SchemaOf[T](), []string{"otel_date"}, 0)
	require.NoError(t, sink.Open(t.Context()))
	draft := sink.Draft(vector.DayOf(time.Now()), lake.Briefly)
	require.NoError(t, draft.Write(t.Context(), batch.Take()))
	from, _ := sink.Position(t.Context(), "w")
	_, err := draft.Commit(t.Context(), lake.Step{Writer: "w", From: from, To: from + 1})
	require.NoError(t, err)
}

func contents(t *testing.T, s store.Store) (files int, rows []string) {
	table, err := view(t.Context(), delta.NewTable(s))
	require.NoError(t, err)
	for _, f := range table.Files {
		require.NoError(t, table.Scan(t.Context(), f, table.Schema, nil, func(batch arrow.RecordBatch, live []int32) error {
			for _, i := range live {
				rows = append(rows, fmt.Sprint(vector.Value(batch.Column(1), int(i)), " ", vector.Value(vector.Named(batch, "extra"), int(i))))
			}
			return nil
		}))
	}
	return len(table.Files), rows
}

func memory() store.Store { return store.Local(vfs.NewMemory(), "/t") }

var everything = Policy{TargetSize: 1 << 20, All: true}

func TestADayOfCommitsRewritesARecordThreeTimesAndEndsAsOneFile(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	policy, table := Policy{TargetSize: 256 << 20, Quiet: 10 * time.Minute}, &lake.Table{Partitions: []string{"otel_date"}}
	file := func(size int64, tier int, newest int64) lake.File {
		return lake.File{Add: &delta.Add{
			Size: size, ModificationTime: newest, PartitionValues: map[string]*string{"otel_date": new("2026-01-01")},
			Tags: map[string]*string{tierTag: new(strconv.Itoa(tier)), lake.IngestDayTag: new("2026-01-01")},
		}}
	}
	var rewritten int64
	for commit := range 2880 + 60 {
		if now = now.Add(30 * time.Second); commit < 2880 {
			table.Files = append(table.Files, file(50_000, 0, now.UnixMilli()))
		}
		for _, m := range policy.plan(table, now) {
			table.Files = slices.DeleteFunc(table.Files, func(f lake.File) bool { return slices.Contains(m.inputs, f) })
			table.Files, rewritten = append(table.Files, file(sizeOf(m.inputs), m.tier, now.UnixMilli())), rewritten+sizeOf(m.inputs)
		}
		require.LessOrEqual(t, len(table.Files), 45)
	}
	require.Len(t, table.Files, 1)
	require.LessOrEqual(t, rewritten, 3*sizeOf(table.Files))

	table.Files = append(table.Files, file(10, 0, now.UnixMilli()))
	require.Len(t, policy.plan(table, now)[0].inputs, 1, "a latecomer must not rewrite the whole day")
}

func TestCompactionSortsAndKeepsColumnsThatItDoesNotKnow(t *testing.T) {
	s := memory()
	appendRows(t, s, row{1, "c"}, row{1, "a"})
	appendRows(t, s, row{1, "b"})
	_, err := Compact(t.Context(), delta.NewTable(s), everything, nil)
	require.NoError(t, err)
	files, rows := contents(t, s)
	require.Equal(t, []any{1, []string{"a <nil>", "b <nil>", "c <nil>"}}, []any{files, rows})

	theirs := theirRow{row: row{1, "d"}}
	theirs.Extra = &struct {
		N int64 `json:"n"`
	}{7}
	appendRows(t, s, theirs)
	_, err = Compact(t.Context(), delta.NewTable(s), everything, nil)
	require.NoError(t, err)
	files, rows = contents(t, s)
	require.Equal(t, 1, files)
	require.ElementsMatch(t, []string{"a <nil>", "b <nil>", "c <nil>", "d map[n:7]"}, rows)
}

type interrupted struct {
	store.Store
	meanwhile func()
}

func (s interrupted) Put(ctx context.Context, key string, content store.Content) error {
	defer s.meanwhile()
	return s.Store.Put(ctx, key, content)
}

func TestAMergeWhoseInputsWentMeanwhileIsAbandoned(t *testing.T) {
	s := memory()
	appendRows(t, s, row{1, "a"})
	appendRows(t, s, row{1, "b"})
	outcome, err := Compact(t.Context(), delta.NewTable(interrupted{s, func() {
		_, err := Expire(t.Context(), delta.NewTable(s), time.Hour, nil)
		require.NoError(t, err)
	}}), everything, nil)
	require.NoError(t, err)
	require.Zero(t, outcome)
	files, _ := contents(t, s)
	require.Zero(t, files)
}

func TestVacuumTouchesOnlyThisTablesUnusedDataFiles(t *testing.T) {
	s := memory()
	appendRows(t, s, row{1, "a"})
	others := []string{"notes.parquet", "otel_date=1970-01-02/notes.txt", "otel_date=1970-01-02/_x.parquet", "backup/otel_date=1970-01-02/x.parquet"}
	for _, key := range append(others, "otel_date=1970-01-02/orphan.parquet") {
		require.NoError(t, s.Put(t.Context(), key, store.Bytes([]byte("x"))))
	}
	young, err := Vacuum(t.Context(), delta.NewTable(s), time.Hour, nil)
	require.NoError(t, err)
	old, err := Vacuum(t.Context(), delta.NewTable(s), 0, nil)
	require.NoError(t, err)
	require.Equal(t, []Outcome{{}, {Removed: 1, RemovedBytes: 1}}, []Outcome{young, old})
	for _, key := range others {
		_, err := s.Stat(t.Context(), key)
		require.NoError(t, err)
	}
	_, rows := contents(t, s)
	require.Len(t, rows, 1)
}

func TestThousandsOfDatesLandInTheirPartitions(t *testing.T) {
	s, rows := memory(), make([]row, 4000)
	for i := range rows {
		rows[i] = row{vector.Day(i % 2000), "a"}
	}
	appendRows(t, s, rows...)
	files, found := contents(t, s)
	require.Equal(t, []int{2000, 4000}, []int{files, len(found)})
}

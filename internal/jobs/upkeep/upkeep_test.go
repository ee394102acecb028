package upkeep

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/columnartest"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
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

func TestMain(m *testing.M) {
	columnartest.WarmUp()
	m.Run()
}

// The tests' lakes have one table, which is named t.
func tableOf(root store.Store) table.Versioned { return deltatable.New(root, table.Delta.Ref("t"), 0) }

func contents(t *testing.T, root store.Store) (files int, rows []string) {
	return len(tabletest.Open(t, root, "t").Files), tabletest.Read(t, root, "t", "otel_service_name", "extra")
}

var everything = Policy{TargetSize: 1 << 20, All: true}

func TestADayOfCommitsSortsARecordOnceAndLeavesFewFiles(t *testing.T) {
	for _, c := range []struct{ commitSize, mostRewrites, files int64 }{
		{50_000, 3, 1}, {500_000, 3, 6}, {10 << 20, 1, 116},
	} {
		now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		policy, today := Policy{TargetSize: 256 << 20, Quiet: 10 * time.Minute}, vector.DayOf(now)
		s := &table.Snapshot{Schema: vector.SchemaOf[row]()}
		var made int
		add := func(size int64, m merge) {
			made++
			s.Files = append(s.Files, table.File{
				Key: fmt.Sprint(made), Size: size, Tier: m.tier, Joined: m.join,
				Newest: now, Date: today, IngestDay: today,
			})
		}
		var rewritten, sorted int64
		for commit := range 2880 + 60 {
			now = now.Add(30 * time.Second)
			if commit < 2880 {
				add(c.commitSize, merge{})
			}
			for _, m := range policy.plan(s, now) {
				for _, input := range m.inputs {
					s.Files = slices.DeleteFunc(s.Files, func(f table.File) bool { return f.Key == input.Key })
				}
				add(table.SizeOf(m.inputs), m)
				rewritten += table.SizeOf(m.inputs)
				if !m.join {
					sorted += table.SizeOf(m.inputs)
				}
			}
			require.LessOrEqual(t, len(table.Select(s.Files, isUnsorted)), 60)
		}
		require.Len(t, s.Files, int(c.files))
		require.Empty(t, table.Select(s.Files, isUnsorted))
		require.Equal(t, table.SizeOf(s.Files), sorted)
		require.LessOrEqual(t, rewritten, c.mostRewrites*table.SizeOf(s.Files))

		add(10, merge{})
		require.Len(t, policy.plan(s, now)[0].inputs, 1, "a latecomer must not rewrite the whole day")
	}
}

func TestAFreshFileAboveTheTargetSizeIsSortedOnce(t *testing.T) {
	policy := Policy{TargetSize: 8 << 20, All: true}
	plan := func(f table.File) []merge {
		f.Size = 16 << 20
		return policy.plan(&table.Snapshot{Schema: vector.SchemaOf[row](), Files: []table.File{f}}, time.Now())
	}
	merges := plan(table.File{IngestDay: 1})
	require.Len(t, merges, 1)
	require.False(t, merges[0].join)
	require.Empty(t, plan(table.File{IngestDay: 1, Tier: merges[0].tier}))
	require.Empty(t, plan(table.File{IngestDay: table.NoDay}), "another engine's file is left as it is")
}

func TestCompactionSortsAndKeepsColumnsThatItDoesNotKnow(t *testing.T) {
	s := tabletest.Memory()
	tabletest.Append(t, s, "t", row{1, "c"}, row{1, "a"})
	tabletest.Append(t, s, "t", row{1, "b"})
	_, err := Compact(t.Context(), tableOf(s), everything, nil)
	require.NoError(t, err)
	files, rows := contents(t, s)
	require.Equal(t, []any{1, []string{"a <nil>", "b <nil>", "c <nil>"}}, []any{files, rows})

	theirs := theirRow{row: row{1, "d"}}
	theirs.Extra = &struct {
		N int64 `json:"n"`
	}{7}
	tabletest.Append(t, s, "t", theirs)
	_, err = Compact(t.Context(), tableOf(s), everything, nil)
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
	s := tabletest.Memory()
	tabletest.Append(t, s, "t", row{1, "a"})
	tabletest.Append(t, s, "t", row{1, "b"})
	outcome, err := Compact(t.Context(), tableOf(interrupted{s, func() {
		_, err := Expire(t.Context(), tableOf(s), time.Hour, nil)
		require.NoError(t, err)
	}}), everything, nil)
	require.NoError(t, err)
	require.Zero(t, outcome)
	files, _ := contents(t, s)
	require.Zero(t, files)
}

func TestATableWithAVariantColumnGoesOnAndOnlyOurOwnFilesAreMerged(t *testing.T) {
	s := tabletest.Memory()
	tabletest.Append(t, s, "t", row{1, "theirs"})
	// Another engine adds the column, and rewrites the file without our tags.
	_, err := delta.NewTable(store.Sub(s, "t")).Commit(t.Context(), func(now *delta.Snapshot) (*delta.Change, error) {
		metadata, file := now.Metadata, *now.Files()[0]
		metadata.SchemaString = strings.TrimSuffix(metadata.SchemaString, "]}") +
			`,{"name":"v","type":{"type":"array","elementType":"variant"},"nullable":true}]}`
		file.Tags = nil
		return &delta.Change{Metadata: &metadata, Add: []*delta.Add{&file}}, nil
	})
	require.NoError(t, err)
	theirs := tabletest.Open(t, s, "t").Files[0]
	tabletest.Append(t, s, "t", row{1, "b"})
	tabletest.Append(t, s, "t", row{1, "a"})
	outcome, err := Compact(t.Context(), tableOf(s), everything, nil)
	require.NoError(t, err)
	require.Equal(t, 2, outcome.Removed)
	after := tabletest.Open(t, s, "t")
	require.Equal(t, []string{"v"}, after.Unreadable)
	require.False(t, after.CanCopy(theirs))
	require.Equal(t, []string{"theirs", "a", "b"}, tabletest.Read(t, s, "t", "otel_service_name"))
}

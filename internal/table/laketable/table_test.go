package laketable_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/columnartest"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/table/hivetable"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

func TestMain(m *testing.M) {
	columnartest.WarmUp()
	m.Run()
}

func minutesPastNoon(minutes time.Duration) *int64 {
	return new(tabletest.Noon.Add(minutes * time.Minute).UnixNano())
}

// commit gives each event a commit and a file of its own.
func commit(t *testing.T, root store.Store, ref table.Ref, events ...tabletest.Event) {
	for _, e := range events {
		var batch vector.Structs[tabletest.Event]
		e.Date = vector.DayOf(tabletest.Noon)
		batch.Add(&e)
		tabletest.Commit(t, root, ref, e.Date, vector.SchemaOf[tabletest.Event](), batch.Take())
	}
}

func TestRolesAreStoredWithTheTable(t *testing.T) {
	tabletest.EachFormat(t, func(t *testing.T, root store.Store, ref table.Ref) {
		commit(t, root, ref, tabletest.Event{})
		schema := tabletest.Open(t, root, "events").Schema
		require.Equal(t, []string{"at", "began", "sort"},
			role.Columns(schema, role.RecordTime, role.SpanStart, role.SpanMark))
		require.False(t, role.Has(schema, role.SpanName), "a table with roles has none guessed from names")
	})
}

func TestAPeriodGoesByTheFirstTimeThatARowHas(t *testing.T) {
	tabletest.EachFormat(t, func(t *testing.T, root store.Store, ref table.Ref) {
		commit(t, root, ref,
			tabletest.Event{Name: "early", Time: minutesPastNoon(-1)},
			tabletest.Event{Name: "first", Time: minutesPastNoon(0)},
			tabletest.Event{Name: "late", Time: minutesPastNoon(10)},
			tabletest.Event{Name: "span", Start: minutesPastNoon(5), Kind: new("Server")},
			tabletest.Event{Name: "early-span", Start: minutesPastNoon(-5), Kind: new("Server")},
			tabletest.Event{Name: "point", Time: minutesPastNoon(9), Start: minutesPastNoon(-60)},
			tabletest.Event{Name: "only-a-date", Start: minutesPastNoon(-60)})
		snapshot := tabletest.Open(t, root, "events")
		period := table.Period{Since: tabletest.Noon, Until: tabletest.Noon.Add(10 * time.Minute)}
		files := snapshot.Within(period)
		require.Len(t, files, 5, "the files of early and late are not even opened")
		require.ElementsMatch(t, []string{"first", "span", "point", "only-a-date"},
			tabletest.Scan(t, snapshot, scanner.Scan{Files: files, Period: period}, "name"))
	})
}

func TestACommitTakesFilesOut(t *testing.T) {
	tabletest.EachFormat(t, func(t *testing.T, root store.Store, ref table.Ref) {
		commit(t, root, ref, tabletest.Event{Name: "a"}, tabletest.Event{Name: "b"})
		before := tabletest.Open(t, root, "events")
		kept := tabletest.Scan(t, before, scanner.Scan{Files: before.Files[1:]}, "name")
		for range 2 {
			removal := table.Commit{Operation: "DELETE", Remove: before.Files[:1]}
			require.NoError(t, laketable.New(root, ref, 0).Commit(t.Context(), removal))
			require.Equal(t, kept, tabletest.Read(t, root, "events", "name"))
		}
	})
}

func TestHistoryCountsWhatEachCommitDid(t *testing.T) {
	root, ref := tabletest.Memory(), table.Delta.Ref("events")
	commit(t, root, ref, tabletest.Event{Name: "a"}, tabletest.Event{Name: "b"})
	before, events := tabletest.Open(t, root, "events"), deltatable.New(root, ref, 0)
	_, err := events.Rewrite(t.Context(), table.Rewrite{From: before, Inputs: before.Files, Tier: 1})
	require.NoError(t, err)
	_, err = events.Rewrite(t.Context(), table.Rewrite{From: before, Inputs: before.Files, Tier: 1})
	require.ErrorIs(t, err, table.ErrOvertaken)

	var history []string
	for c, err := range events.History(t.Context()) {
		require.NoError(t, err)
		history = append(history, fmt.Sprint(c.Operation, " ", c.FilesAdded, c.FilesRemoved, c.RowsAdded))
	}
	require.Equal(t, []string{"OPTIMIZE 1 2 0", "WRITE 1 0 1"}, history[:2])
}

func TestAnArchiveThatSharesItsNameWithATableIsFoundUnderAnother(t *testing.T) {
	root := tabletest.Memory()
	commit(t, root, table.Delta.Ref("events"), tabletest.Event{Name: "hot"})
	commit(t, root, table.Hive.Ref("events"), tabletest.Event{Name: "cold"})
	require.Equal(t, []string{"hot"}, tabletest.Read(t, root, "Events", "name"))
	require.Equal(t, []string{"cold"}, tabletest.Read(t, root, "archive.events", "name"))
	_, err := laketable.Find(t.Context(), root, "other")
	require.ErrorContains(t, err, `it has ["events" "archive.events"]`)
}

// put adds a file to an archive, with no regard for the files that are there.
func put[T any](t *testing.T, root store.Store, day vector.Day) {
	var file bytes.Buffer
	w, err := datafile.NewWriter(&file, vector.SchemaOf[T](), datafile.Options{})
	require.NoError(t, err)
	require.NoError(t, w.Close(hivetable.FooterNotes(vector.SchemaOf[T](), w.Stats())))
	require.NoError(t, root.Put(t.Context(), hive.FileKey("events", day, tabletest.Noon, 0), store.Bytes(file.Bytes())))
}

func TestEachFileOfAnArchiveBringsItsOwnRoles(t *testing.T) {
	type withoutRoles struct {
		Trace string `json:"otel_trace_id"`
	}
	root := tabletest.Memory()
	put[tabletest.Event](t, root, 1)
	put[withoutRoles](t, root, 2)
	require.Equal(t, []string{"otel_trace_id"}, role.LookedUp(tabletest.Open(t, root, "events").Schema))
}

func TestFilesThatDisagreeOnAColumnCannotBeReadTogetherButCanBeRemoved(t *testing.T) {
	type numbered struct {
		Name int64 `json:"name"`
	}
	root := tabletest.Memory()
	put[tabletest.Event](t, root, 1)
	put[numbered](t, root, 2)
	events := laketable.New(root, table.Hive.Ref("events"), 0)
	_, err := events.Snapshot(t.Context(), table.View{})
	require.ErrorContains(t, err, "its files disagree")
	snapshot, err := events.Snapshot(t.Context(), table.View{ForChange: true})
	require.NoError(t, err)
	require.Len(t, snapshot.Files, 2)
}

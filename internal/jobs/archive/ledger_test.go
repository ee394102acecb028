package archive

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

// ingestFile commits some logs of yesterday, and returns their file's action.
func ingestFile(t *testing.T, job *Job, logs ...string) *delta.Add {
	ingest(t, job.From, "otel", today-1, logs...)
	log := delta.NewTable(store.Sub(job.From, "logs"))
	require.NoError(t, log.Refresh(t.Context()))
	entry, err := delta.FindEntry(t.Context(), log.Store, log.Version)
	require.NoError(t, err)
	return entry.Lines[slices.IndexFunc(entry.Lines, func(line delta.Line) bool { return line.Add != nil })].Add
}

func commitAsAnotherEngine(t *testing.T, job *Job, change delta.Change) {
	plan := func(*delta.Snapshot) (*delta.Change, error) { return &change, nil }
	_, err := delta.NewTable(store.Sub(job.From, "logs")).Commit(t.Context(), plan)
	require.NoError(t, err)
}

func compactAll(t *testing.T, job *Job) {
	logs := deltatable.New(job.From, table.Delta.Ref("logs"), 0)
	outcome, err := upkeep.Compact(t.Context(), logs, upkeep.Policy{TargetSize: 1 << 20, All: true}, nil)
	require.NoError(t, err)
	require.NotZero(t, outcome.Removed)
}

// mayExpire reports whether the ledger lets retention drop any of the logs.
func mayExpire(t *testing.T, job *Job) bool {
	files, err := Archived(t.Context(), job.To, tabletest.Open(t, job.From, "logs"))
	require.NoError(t, err)
	return len(files) > 0
}

func TestAFileThatIsRestoredInPlaceOfAnotherIsArchivedBeforeItExpires(t *testing.T) {
	for _, isCompacted := range []bool{false, true} {
		job := newJob()
		first, second := ingestFile(t, job, "first"), ingestFile(t, job, "second")
		ingestFile(t, job, "newest")
		commitAsAnotherEngine(t, job, delta.Change{Operation: "DELETE", Remove: []*delta.Add{first}})
		runJob(t, job)
		commitAsAnotherEngine(t, job, delta.Change{Operation: "RESTORE", Add: []*delta.Add{first}})
		commitAsAnotherEngine(t, job, delta.Change{Operation: "DELETE", Remove: []*delta.Add{second}})
		if isCompacted {
			compactAll(t, job)
		}

		mayExpireEarly := mayExpire(t, job)
		runJob(t, job)
		require.ElementsMatch(t, []string{"first", "second", "newest"}, read(t, job.To, "logs", "otel_body"))
		require.False(t, mayExpireEarly)
		require.True(t, mayExpire(t, job))
	}
}

func TestRowsThatADeletionVectorNoLongerHidesAreArchived(t *testing.T) {
	withoutSix := func(whole *delta.Add) *delta.Add {
		marked := *whole
		marked.DeletionVector = &delta.DeletionVector{ // It has the rows 3, 4, 7, 11, 18 and 29.
			StorageType: "i", SizeInBytes: 44, Cardinality: 6,
			PathOrInlineDv: "^Bg9^0rr910000000000iXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L",
		}
		return &marked
	}
	job := newJob()
	replace := func(operation string, was, now *delta.Add) {
		change := delta.Change{Operation: operation, Remove: []*delta.Add{was}, Add: []*delta.Add{now}}
		commitAsAnotherEngine(t, job, change)
	}
	first := ingestFile(t, job, slices.Repeat([]string{"first"}, 30)...)
	second := ingestFile(t, job, slices.Repeat([]string{"second"}, 30)...)
	replace("DELETE", first, withoutSix(first))
	runJob(t, job)
	require.Len(t, read(t, job.To, "logs", "otel_body"), 54)

	replace("RESTORE", withoutSix(first), first)
	replace("DELETE", second, withoutSix(second))
	require.False(t, mayExpire(t, job))
	runJob(t, job)
	require.Len(t, read(t, job.To, "logs", "otel_body"), 60)

	compactAll(t, job)
	require.True(t, mayExpire(t, job))
}

func TestCompactionLeavesAnArchivedDayCurrent(t *testing.T) {
	job := newJob()
	ingestFile(t, job, "a")
	for range 2 { // The second merge has the first one's output among its inputs.
		ingestFile(t, job, "b")
		runJob(t, job)
		compactAll(t, job)
		require.True(t, mayExpire(t, job))
	}
}

func TestALedgerWithoutLineagesIsTrustedByItsOtherFigures(t *testing.T) {
	const stored = `{"version":1,"files":1,"parts":{"2026-01-01":{"rows":%d,"newest":%d}}}`
	job := newJob()
	file := ingestFile(t, job, "a", "b")
	done, err := readLedger(t.Context(), job.To, tabletest.Open(t, job.From, "logs"), today-1)
	require.NoError(t, err)
	for count, want := range map[int]bool{1: false, 2: true} {
		text := fmt.Appendf(nil, stored, count, file.ModificationTime)
		require.NoError(t, job.To.Put(t.Context(), done.key, store.Bytes(text)))
		require.Equal(t, want, mayExpire(t, job))
	}
}

func TestTheJobAddsLineagesToALedgerWithoutThem(t *testing.T) {
	job := newJob()
	ingestFile(t, job, "a", "b")
	runJob(t, job)
	readIt := func() *ledger {
		done, err := readLedger(t.Context(), job.To, tabletest.Open(t, job.From, "logs"), today-1)
		require.NoError(t, err)
		return done
	}
	want := readIt()
	stored, err := store.Get(t.Context(), job.To, want.key)
	require.NoError(t, err)
	earlier := regexp.MustCompile(`,"lineage":\d+`).ReplaceAll(stored, nil)
	require.NoError(t, job.To.Put(t.Context(), want.key, store.Bytes(earlier)))
	require.NotEqual(t, want, readIt())

	runJob(t, job)
	require.Equal(t, want, readIt())
	require.Len(t, read(t, job.To, "logs", "otel_body"), 2)
}

package upkeep

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

// manyDates makes a table with two files on each of some dates, in two commits.
func manyDates(t *testing.T, dates int) store.Store {
	s := tabletest.Memory()
	var rows []row
	for date := range vector.Day(dates) {
		rows = append(rows, row{date, "a"})
	}
	tabletest.Append(t, s, "t", rows...)
	tabletest.Append(t, s, "t", rows...)
	return s
}

// atUploads calls a function with the number of each upload of a data file, from 1.
func atUploads(s store.Store, do func(nth int)) store.Store {
	var uploads int
	return &watched{Store: s, beforePut: func(key string) error {
		if strings.HasSuffix(key, ".zstd.parquet") {
			uploads++
			do(uploads)
		}
		return nil
	}}
}

func storedFiles(t *testing.T, s store.Store) int {
	objects, err := s.ListRange(t.Context(), store.Range{Prefix: "t/otel_date="})
	require.NoError(t, err)
	return len(objects)
}

func TestTheMergesOfManyDatesShareACommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := manyDates(t, 400)
		outcome, err := Compact(t.Context(), tableOf(&distant{Store: s}), everything, nil)
		require.NoError(t, err)
		require.Equal(t, []int{800, 400}, []int{outcome.Removed, outcome.Added})
		require.EqualValues(t, 2, tabletest.Open(t, s, "t").Version)
	})
}

func TestAnOvertakenMergeWastesNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := manyDates(t, 5)
		racing := atUploads(s, func(nth int) {
			if nth == 5 {
				dropped := table.Commit{Operation: "DELETE", Remove: tabletest.Open(t, s, "t").Files[:1]}
				require.NoError(t, tableOf(s).Commit(t.Context(), dropped))
			}
		})
		outcome, err := Compact(t.Context(), tableOf(racing), everything, nil)
		require.NoError(t, err)
		require.Equal(t, []int{8, 4}, []int{outcome.Removed, outcome.Added})
		files, rows := contents(t, s)
		require.Equal(t, []int{5, 9, 10 + 4}, []int{files, len(rows), storedFiles(t, s)})
	})
}

func TestASlowMergeIsRefusedAndHoldsNoOtherBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := manyDates(t, 5)
		slow := atUploads(s, func(nth int) {
			if nth == 3 {
				time.Sleep(table.MaxPendingAge + time.Second)
			}
		})
		outcome, err := Compact(t.Context(), tableOf(slow), everything, nil)
		require.ErrorIs(t, err, table.ErrStale)
		require.Equal(t, 4, outcome.Added)
		files, rows := contents(t, s)
		require.Equal(t, []int{6, 10, 10 + 4}, []int{files, len(rows), storedFiles(t, s)})
	})
}

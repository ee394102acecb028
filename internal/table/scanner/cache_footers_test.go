package scanner

import (
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/table"
)

func TestScansShareTheFooterOfAMergedFileThatCannotChange(t *testing.T) {
	file := numberedFile(t, 4, 1000)
	synctest.Test(t, func(t *testing.T) {
		for _, canChange := range []bool{false, true} {
			from, s := distantTable(t, file, 1)
			from.Files[0].Tier, from.ReplacesInPlace = 1, canChange
			scan := Scan{Files: from.Files, Columns: table.Only(from.Schema, "number"), Cache: &Cache{}}
			readAll := func() {
				for _, read := range EachFile(t.Context(), from, scan) {
					if count, err := countRows(read); err != nil || count != 400 {
						t.Errorf("%d rows, and the error %v", count, err)
					}
				}
			}
			readAll()
			want := 2*s.reads - 2
			if canChange {
				want += 2
			}
			s.reads = 0
			var scans sync.WaitGroup
			scans.Go(readAll)
			scans.Go(readAll)
			scans.Wait()
			require.Equal(t, want, s.reads)
		}
	})
}

package scanner

import (
	"bytes"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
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

func TestTheLeastRecentlyUsedFootersMakeRoom(t *testing.T) {
	footer, err := datafile.ReadFooter(bytes.NewReader(numberedFile(t, 100, 1)))
	require.NoError(t, err)
	var kept footers
	for file := range 2 * footerBytes / footer.Bytes() {
		for _, name := range []string{strconv.FormatInt(file, 10), "0"} {
			_, err := kept.get(name, func() (*datafile.Footer, error) { return footer, nil })
			require.NoError(t, err)
		}
	}
	require.EqualValues(t, footerBytes/footer.Bytes(), kept.files.Len())
	require.NotNil(t, kept.find("0"))
	require.Nil(t, kept.find("1"))
}

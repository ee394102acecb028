package records

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/table"
)

func TestALargeFilesNewestRowsAreReadFirst(t *testing.T) {
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	whole := Part{File: table.File{Size: largeFile}, First: noon, Last: noon.Add(32 * time.Hour)}
	parts, cut := whole.newestApart(), noon.Add(31*time.Hour)
	require.Len(t, parts, 2)
	require.Equal(t, []table.Period{{Since: cut}, {Until: cut}}, []table.Period{parts[0].period, parts[1].period})
	require.True(t, parts[1].Last.Before(cut))
	require.Equal(t, 1, groupSize(parts, 1<<20), "one scan has one period")

	whole.period.Until = noon.Add(32 * time.Minute)
	require.Equal(t, table.Period{Since: noon.Add(31 * time.Minute), Until: whole.period.Until},
		whole.newestApart()[0].period)
}

package upkeep

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

func TestLargeRowGroupsAreJoinedAsTheyAreAndSortedOnceTheDayIsOver(t *testing.T) {
	s, today := tabletest.Memory(), vector.DayOf(time.Now())
	var sent []string
	for commit := range 10 {
		rows := make([]row, []int{2000, 5}[commit%2])
		for i := range rows {
			rows[i] = row{today, fmt.Sprint(9 - (i+commit)%10)}
			sent = append(sent, rows[i].Service+" <nil>")
		}
		tabletest.Append(t, s, "t", rows...)
	}
	_, err := Compact(t.Context(), tableOf(s), Policy{TargetSize: 256 << 20, Quiet: time.Hour}, nil)
	require.NoError(t, err)
	files, rows := contents(t, s)
	require.Equal(t, 1, files)
	require.True(t, tabletest.Open(t, s, "t").Files[0].Joined)
	require.Equal(t, []string{"9 <nil>", "8 <nil>"}, rows[:2], "a large group keeps its order")
	require.True(t, slices.IsSorted(rows[10_000:]), "the small ones make one sorted group")

	_, err = Compact(t.Context(), tableOf(s), everything, nil)
	require.NoError(t, err)
	_, rows = contents(t, s)
	slices.Sort(sent)
	require.True(t, slices.Equal(sent, rows))
	require.False(t, tabletest.Open(t, s, "t").Files[0].Joined)
}

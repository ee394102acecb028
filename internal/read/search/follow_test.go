package search

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// following is a Follower that runs in a synctest bubble.
type following struct {
	found    []Log
	troubles []error
}

func follow(t *testing.T, follower *Follower, q LogQuery) *following {
	f, ended := &following{}, make(chan error)
	go func() {
		ended <- follower.Logs(t.Context(), q, collect(&f.found), func(err error) {
			f.troubles = append(f.troubles, err)
		})
	}()
	t.Cleanup(func() { require.ErrorIs(t, <-ended, context.Canceled) })
	synctest.Wait()
	return f
}

// next moves the bubble's clock past some polls, and returns what they found.
func (f *following) next() string {
	<-time.After(3 * pollEvery)
	synctest.Wait()
	found := strings.Join(bodiesOf(f.found), " ")
	f.found = nil
	return found
}

func TestFollowingGivesEachNewLogOnceWhateverItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := tabletest.Memory()
		commitLogs(t, root, table.Delta, sent{body: "before", severity: 17})
		now, follower, err := Follow(t.Context(), records.Source{Root: root, Name: "logs"})
		require.NoError(t, err)
		commitLogs(t, root, table.Delta, sent{body: "meanwhile", severity: 17})
		q := LogQuery{Severity: records.LevelError, Period: table.Period{Since: noon}, Limit: 1}
		require.Equal(t, []string{"before"}, bodies(t, now, q))
		f := follow(t, follower, q)
		require.Equal(t, "meanwhile", f.next())

		commitLogs(t, root, table.Delta, sent{body: "merged", severity: 17}, sent{body: "mild", severity: 9})
		everything := upkeep.Policy{TargetSize: 1 << 20, All: true}
		merged, err := upkeep.Compact(t.Context(), deltatable.New(root, now.Ref, 0), everything, nil)
		require.NoError(t, err)
		require.Equal(t, 3, merged.Removed)
		commitLogs(t, root, table.Delta, sent{body: "late", after: -100 * time.Hour, severity: 17})
		require.Equal(t, "late merged", f.next())
		require.Empty(t, f.next())
		require.Empty(t, f.troubles)
	})
}

func TestFollowingWaitsForATableAndOutlastsItsStore(t *testing.T) {
	for _, format := range []table.Format{table.Delta, table.Hive} {
		synctest.Test(t, func(t *testing.T) {
			watched := readtest.NewBucket()
			root := watched.Store
			_, follower, err := Follow(t.Context(), records.Source{Root: watched, Name: "logs"})
			require.ErrorIs(t, err, records.ErrNoTable)
			f := follow(t, follower, LogQuery{})
			require.Empty(t, f.next())
			commitLogs(t, root, format, sent{body: "a"})
			require.Equal(t, "a", f.next(), format)

			watched.BeforeRead(failing(""))
			commitLogs(t, root, format, sent{body: "b", after: time.Second})
			require.Empty(t, f.next())
			commitLogs(t, root, format, sent{body: "c", after: time.Minute})
			files := open(t, root, "logs").Files
			watched.BeforeRead(failing(files[2].Key))
			require.Equal(t, "b", f.next(), format)
			watched.BeforeRead(nil)
			require.Equal(t, "c", f.next(), format)
			require.ErrorIs(t, f.troubles[0], errDown)
			require.NoError(t, f.troubles[len(f.troubles)-1])
		})
	}
}

func TestFollowingNamesAFileThatHasGoneAndGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := tabletest.Memory()
		_, follower, _ := Follow(t.Context(), records.Source{Root: root, Name: "logs"})
		commitLogs(t, root, table.Delta, sent{body: "gone"})
		require.NoError(t, root.Delete(t.Context(), "logs/"+open(t, root, "logs").Files[0].Key))
		commitLogs(t, root, table.Delta, sent{body: "there", after: time.Second})
		f := follow(t, follower, LogQuery{})
		require.Equal(t, "there", f.next())
		require.Len(t, f.troubles, 1)
		require.ErrorIs(t, f.troubles[0], records.ErrIncomplete)
	})
}

func TestFollowingNamesAFileThatIsRewrittenUnderItAndGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rowsRead = 2 // The first is for the footer.
		root := tabletest.Memory()
		rewrite := func() { tabletest.RewriteAll(t, root, table.Hive.Ref("logs")) }
		watched := tabletest.BeforeRead(root, rowsRead, rewrite)
		_, follower, _ := Follow(t.Context(), records.Source{Root: watched, Name: "logs"})
		commitLogs(t, root, table.Hive, sent{body: "rewritten"})
		f := follow(t, follower, LogQuery{})
		commitLogs(t, root, table.Hive, sent{body: "next", after: time.Second})
		require.Equal(t, "next", f.next())
		require.Len(t, f.troubles, 1)
		require.ErrorIs(t, f.troubles[0], records.ErrIncomplete)
	})
}

func TestFollowingEndsWhenDeliveryFails(t *testing.T) {
	root, full := tabletest.Memory(), errors.New("the disk is full")
	_, follower, _ := Follow(t.Context(), records.Source{Root: root, Name: "logs"})
	commitLogs(t, root, table.Delta, sent{body: "a"})
	require.Equal(t, full, follower.Logs(t.Context(), LogQuery{}, func([]Log) error { return full }, nil))
}

package erasure

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/erase"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

func TestAnArchiveInTheLakeIsCountedOnceAndBucketsOfOneNameAreKeptApart(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "test")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	const bucket = "s3://otel?region=us-east-1&endpoint=http://127.0.0.1:" // Opening one makes no request.
	copies, err := openCopies(t.Context(), "lake", []string{"./lake", bucket + "1", bucket + "2", bucket + "1"})
	require.NoError(t, err)
	require.Len(t, copies, 2)
}

func TestSQLPicksRowsAndCannotJudgeATableWithoutItsColumn(t *testing.T) {
	root := tabletest.Memory()
	tabletest.CommitNames(t, root, table.Delta.Ref("events"), "a b", "c")
	snapshot := tabletest.Open(t, root, "events")
	matching := func(text string) (erase.Match, error) {
		condition, err := OpenSQL(t.Context(), root, text)
		require.NoError(t, err)
		defer condition.Close()
		return condition.Matching(t.Context(), snapshot)
	}
	match, err := matching("name > 'a'")
	require.NoError(t, err)
	require.ElementsMatch(t, []string{"b", "c"},
		tabletest.Scan(t, snapshot, scanner.Scan{Files: snapshot.Files, Rows: match.Rows}, "name"))
	_, err = matching("absent = 1")
	require.ErrorAs(t, err, new(erase.Unjudged))
}

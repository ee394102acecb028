package archive

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/rewriter"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

// unansweredOnce gets no answer to its first data file, and asks for the content again.
type unansweredOnce struct {
	store.Store
	lands bool // the first try arrives all the same
	asked bool
}

func (s *unansweredOnce) Create(ctx context.Context, key string, content store.Content) (err error) {
	if s.asked || !strings.HasSuffix(key, ".parquet") {
		return s.Store.Create(ctx, key, content)
	}
	s.asked = true
	if s.lands {
		err = s.Store.Create(ctx, key, content)
	} else {
		err = content(io.Discard)
	}
	if err != nil {
		return err
	}
	return s.Store.Create(ctx, key, content)
}

func TestAFileThatIsAskedForTwiceArchivesEachRowOnce(t *testing.T) {
	for _, lands := range []bool{false, true} {
		job := newJob()
		job.To = &unansweredOnce{Store: job.To, lands: lands}
		ingest(t, job.From, "otel", today-1, "a", "same")
		ingest(t, job.From, "otel", today-1, "same", "b")
		runJob(t, job)
		require.ElementsMatch(t, []string{"a", "b", "same", "same"}, read(t, job.To, "logs", "otel_body"))
	}
}

func TestAJobStartsAgainIfAFileIsRewrittenUnderIt(t *testing.T) {
	job := newJob()
	ingest(t, job.From, "otel", today-1, "a")
	runJob(t, job)
	ingest(t, job.From, "otel", today-1, "late")

	cold, rewritten := job.To, false
	job.To = tabletest.BeforeRead(cold, 1, func() {
		all := func(_ context.Context, part *table.Snapshot) ([]table.File, error) { return part.Files, nil }
		revision := rewriter.Revision{Operation: table.Delete, Pick: all}
		done, err := revision.Run(t.Context(), laketable.New(cold, table.Hive.Ref("logs"), 0))
		rewritten = err == nil && done.Files == 1
	})
	runJob(t, job)
	require.True(t, rewritten)
	require.ElementsMatch(t, []string{"a", "late"}, read(t, cold, "logs", "otel_body"))
}

func TestFingerprintsTellRowsApartButNotEncodings(t *testing.T) {
	type row struct {
		Text *string           `json:"text"`
		List []string          `json:"list"`
		Map  map[string]string `json:"map"`
	}
	rows := []row{
		{}, {Text: new("")}, {Text: new("a")}, {List: []string{}}, {List: []string{"a", "b"}}, {List: []string{"ab"}},
		{Map: map[string]string{"a": "b"}}, {Map: map[string]string{"b": "a"}}, {Map: map[string]string{"ab": ""}},
	}
	var structs vector.Structs[row]
	for _, r := range rows {
		structs.Add(&r)
	}
	plain := structs.Take()
	interned := vector.NewBuilder(plain.Schema())
	interned.AppendRows(plain, vector.Sequence(nil, len(rows)))

	var prints fingerprints
	places := map[xxh3.Uint128][]int32{}
	for _, batch := range []arrow.RecordBatch{plain, interned.Batch()} {
		fingerprint := prints.of(batch)
		for i := range int32(len(rows)) {
			sum := fingerprint(i)
			places[sum] = append(places[sum], i)
		}
	}
	require.Len(t, places, len(rows))
	for _, found := range places {
		require.Equal(t, []int32{found[0], found[0]}, found)
	}
}

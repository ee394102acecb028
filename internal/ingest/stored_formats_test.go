package ingest_test

import (
	"context"
	"encoding/hex"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// threeKinds returns a request, a broker's message, and a message that was stamped as it was read.
func threeKinds(t *testing.T) (requests []*request.Request) {
	for i, record := range []string{
		`"timeUnixNano":"946684800000000001"`, `"severityText":"INFO"`, `"observedTimeUnixNano":"946684800000000001"`,
	} {
		r, err := request.FromJSON(request.Logs, []byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{`+record+
			`,"body":{"stringValue":"a"},"attributes":[{"key":"k","value":{"intValue":"1"}}]}]}]}]}`))
		require.NoError(t, err)
		r.Envelope = request.NewEnvelope()
		r.Stream.Source, r.Headers = "app", map[string]string{"device_id": "2"}
		if i > 0 {
			r.Message = request.Message{Partition: "logs/0", Offset: int64(i)}
		}
		requests = append(requests, r)
	}
	return requests
}

// appendStored leaves an entry in a journal, as an earlier process would have. It returns the entry's number.
func appendStored(t *testing.T, fsys vfs.FS, dir, entryInHex string) (number uint64) {
	entry, err := hex.DecodeString(entryInHex)
	require.NoError(t, err)
	j, err := journal.Open(t.Context(), journal.Options{FS: fsys, Dir: dir, MaxSize: 1 << 20})
	require.NoError(t, err)
	require.NoError(t, j.Append(t.Context(), func(result journal.Result) { number = result.Number }, entry))
	require.NoError(t, j.Close())
	return number
}

func TestSavedDigestsOfVersionTwoAreRecognised(t *testing.T) {
	const accepted = "00e0373b015d0300" // when synctest's clock starts
	const saved = "cc083a11fc29bd99bd6f1c64076cd156" + accepted +
		"e3f3e2f54a7b3983e5b5facea7eb43f9" + accepted +
		"afe369f8af8dacd00f58ef17b54521c1" + accepted + "02"
	synctest.Test(t, func(t *testing.T) {
		var s sink
		o := options(t, &s)
		o.Deduplicate.Window = time.Hour
		appendStored(t, o.Journal.FS, "/journal/recent", saved)
		require.EqualValues(t, 10, stored(t, o, &s, append(threeKinds(t), logs(1))...))
	})
}

func TestATableWithAFilterKnowsAMessageByItsStoredHashes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		o, steps := options(t, &s), &stepKeeper{sink: &s}
		o.Deduplicate.Window, o.Tables[0].Sink, o.Tables[0].Where = time.Hour, steps, "true"
		stored(t, o, &s, threeKinds(t)[1])
		known := steps.last.Requests[0]
		require.Equal(t, "e567a5207e09268953d93ab1f2940aad", hex.EncodeToString(known.Digest[:]))
		require.Equal(t, uint64(0xe092b3b166e20a62), known.Partition)
	})
}

// stepKeeper is a sink that keeps the step of its last commit.
type stepKeeper struct {
	*sink
	table.PendingCommit
	last table.Step
}

func (s *stepKeeper) Begin(day vector.Day, retry table.Retry) table.PendingCommit {
	s.PendingCommit = s.sink.Begin(day, retry)
	return s
}

func (s *stepKeeper) Commit(ctx context.Context, step table.Step) (table.Receipt, error) {
	s.last = step
	return s.PendingCommit.Commit(ctx, step)
}

func TestAStoredListOfTablesTellsWhereItBegins(t *testing.T) {
	const list = `{"version":1,"tables":[{"name":"0","definition":"takes a"}],"after":%d}`
	synctest.Test(t, func(t *testing.T) {
		var s sink
		o := options(t, &s)
		o.Tables[0] = taking(t, o.Tables[0], "a")
		appendLogs := func(bodies ...string) uint64 {
			head := request.Head{Envelope: request.NewEnvelope(), Records: len(bodies), Listed: true}
			payload, _ := logsNow(bodies...).Proto()
			return appendStored(t, o.Journal.FS, "/journal", hex.EncodeToString(append(head.Encode(), payload...)))
		}
		last := appendLogs("a", "unlisted")
		appendLogs("a", "listed")
		folder := store.Local(o.Journal.FS, "/journal")
		require.NoError(t, folder.Put(t.Context(), "tables.json", store.Bytes(fmt.Appendf(nil, list, last))))

		require.EqualValues(t, 2, stored(t, o, &s))
		requireSetAside(t, o, logsNow("unlisted"))

		require.Zero(t, stored(t, o, &s))
		saved, err := store.Get(t.Context(), folder, "tables.json")
		require.NoError(t, err)
		require.NotContains(t, string(saved), "after", "it is forgotten with its entries")
	})
}

func TestAListOfTablesOfVersionOneIsRead(t *testing.T) {
	const list = `{"version":1,"tables":[{"name":"0","definition":"kept"},` +
		`{"name":"1","definition":"removed","until":%d}]}`
	synctest.Test(t, func(t *testing.T) {
		var kept, removed sink
		o := options(t, &kept, &removed)
		former := o.Tables[1]
		o.Tables, o.Tables[0].Definition, former.Definition = o.Tables[:1], "kept", "removed"
		o.Recall = func(definition string) (ingest.Table, error) {
			require.Equal(t, "removed", definition)
			return former, nil
		}
		head := request.Head{Envelope: request.NewEnvelope(), Records: 10, Listed: true}
		payload, _ := logs(1).Proto()
		entry := hex.EncodeToString(append(head.Encode(), payload...))
		until := appendStored(t, o.Journal.FS, "/journal", entry)
		appendStored(t, o.Journal.FS, "/journal", entry)
		folder := store.Local(o.Journal.FS, "/journal")
		require.NoError(t, folder.Put(t.Context(), "tables.json", store.Bytes(fmt.Appendf(nil, list, until))))

		require.EqualValues(t, 20, stored(t, o, &kept))
		require.EqualValues(t, 10, removed.rows.Load())
	})
}

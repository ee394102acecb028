package backfill

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

func TestAMessageThatALaxerReleaseStoredDoesNotStopItsFile(t *testing.T) {
	const lax = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"text":"a"},"severityText":"old"}]}]}]}`
	const grown = lax + lax + lax + `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"severityText":"new"}]}]}]}`
	root := store.Local(vfs.NewMemory(), "/lake")
	columns := map[request.Signal][]rows.Column{request.Logs: rows.Schemas[0].Columns(request.Logs, nil)}
	layout, err := rows.NewLayout(columns, nil)
	require.NoError(t, err)
	sink := deltatable.New(root, table.Delta.Ref("logs"), 0).NewSink(table.SinkOptions{
		Schema: layout.Schema, Partitions: []string{rows.DateColumn}, Shared: true,
	})
	im := New(t.Context(), root, []ingest.Table{{Name: "logs", Layout: layout, Sink: sink}}, nil)

	// The first release gave each message straight to pdata.
	require.NoError(t, sink.Open(t.Context()))
	require.NoError(t, eachMessage(t.Context(), "f", strings.NewReader(lax+lax+lax), func(m message) error {
		r, err := request.FromJSON(request.Logs, m.Data)
		require.NoError(t, err)
		r.Envelope = request.NewEnvelope()
		return im.offer(t.Context(), 1, m, r, &Outcome{})
	}))
	require.NoError(t, im.tables[0].commit(t.Context()))

	var told []string
	im.LeftOut = func(_ string, _ int, what string) { told = append(told, what) }
	outcomes, err := im.Run(t.Context(), []File{{Name: "f", Open: func() (*io.SectionReader, func(), error) {
		return io.NewSectionReader(strings.NewReader(grown), 0, int64(len(grown))), func() {}, nil
	}}})
	require.NoError(t, err)
	require.Equal(t, []Outcome{{Stored: 1, Known: 3}}, outcomes)
	require.Len(t, told, 1)
	require.Contains(t, told[0], `OTLP has no member "text"`)
	require.Contains(t, told[0], "This message, and 2 more that cannot be read, count as imported")
	stored := tabletest.Read(t, root, "logs", "otel_severity_text")
	require.ElementsMatch(t, []string{"old", "old", "old", "new"}, stored)
}

package replay_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/read/replay"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/mapping"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func TestAnOTTLConditionSkipsFilesAndLosesNoRecord(t *testing.T) {
	root := readtest.NewBucket()
	for i, name := range []string{"a", "b or c", ""} {
		r := request.New(request.Traces)
		at := r.AppendScope("", "")
		at.Resource.Attributes().PutStr("service.name", name)
		span := at.ScopeSpans.Spans().AppendEmpty()
		span.SetName(name)
		span.SetTraceID([16]byte{15: byte(0xa0 + i)})
		readtest.Commit(t, root, table.Delta.Ref("traces"), "otel", r)
	}
	snapshot, id := tabletest.Open(t, root, "traces"), fmt.Sprintf("%032x", 0xa1)
	for text, files := range map[string]int{
		`span.trace_id.string == "` + id + `"`:                   1,
		fmt.Sprintf("span.trace_id == TraceID(0x%032X)", 0xa1):   1,
		`"b or c" == span.name and IsMatch(span.name, "b")`:      1,
		`(span.name == "a") or span.name == "b or c"`:            2,
		`resource.attributes["service.name"] == "a"`:             1,
		`span.name == "a" or span.kind == SPAN_KIND_UNSPECIFIED`: 3,
		`not span.name == "a"`:                                   3,
		`not (span.name == "a" and span.name == "b")`:            3,
		`span.name == ""`: 3,
		`(span.name == "a") or (span.name == "b or c" and (true))`: 2,
		`(span.name == "b") or (not (span.name == "a"))`:           3,
		`span.name == "a" or span.name == "\" or (b"`:              1,
	} {
		condition, err := mapping.ParseCondition(text, request.Traces)
		require.NoError(t, err)
		e := replay.Export{Table: snapshot, Where: map[request.Signal]mapping.Condition{request.Traces: condition}}
		want := sample.Records(export(t, e)...)
		require.NotEmpty(t, want, text)
		root.FilesRead()
		e.Filter = replay.FilterOf(text, snapshot.Schema)
		require.Equal(t, want, sample.Records(export(t, e)...), text)
		require.Equal(t, files, root.FilesRead(), text)
	}
}

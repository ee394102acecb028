package access_test

import (
	"runtime"
	"testing"
	"weak"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
)

// PromQL remembers a File for each file of metrics, and each commit makes a snapshot.
func TestALimitedFileDoesNotKeepItsSnapshot(t *testing.T) {
	var fields []arrow.Field
	for _, name := range restore.LevelColumns {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.BinaryTypes.String})
	}
	whole := &table.Snapshot{Schema: arrow.NewSchema(fields, nil), Files: []table.File{{Key: "a"}, {Key: "b"}}}
	others := weak.Make(&whole.Files[1])
	limit := records.Limit{Resource: map[string][]string{"team": {"a"}}}
	kept := records.Table{Snapshot: whole}.Limited(limit, request.Metrics).Files[0]
	runtime.GC()
	require.Nil(t, others.Value())
	require.NotNil(t, kept.Limit)
}

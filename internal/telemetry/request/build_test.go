package request_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

func TestFilterKeepsAResourceSharedByItsScopes(t *testing.T) {
	r := request.New(request.Logs)
	at := r.AppendScope("", "")
	for _, body := range []string{"keep", "drop", "keep"} {
		at.AppendResourceScope("")
		at.AppendEmpty()
		at.Log.Body().SetStr(body)
	}
	kept := r.Filter(func(record *request.Record) bool { return record.Log.Body().Str() == "keep" })
	require.Equal(t, 1, kept.Logs.ResourceLogs().Len())
	require.Equal(t, 2, kept.Logs.ResourceLogs().At(0).ScopeLogs().Len())
	require.Equal(t, 2, kept.Records())
}

package explorer_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/pages"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

const root = "/explorer/api/"

func TestAWrongSearchSaysWhatToWrite(t *testing.T) {
	lake := servetest.New(t)
	for _, c := range [][4]string{
		{"logs", "q", "level:loud", "use trace, debug"}, {"logs", "q", "status:500", "write status=500"},
		{"logs", "q", "trace:xyz", "xyz"}, {"logs", "q", "n>many", "compares numbers"},
		{"traces", "q", "timeout", "service:NAME"}, {"traces", "q", "duration>5", "needs its unit"},
		{"logs", "from", "2199-01-01T00:00:00Z", "before its end"}, {"logs", "from", "yesterday", "RFC 3339"},
		{"services", "from", "1950-01-02T00:00:00Z", "between the years"}, {"logs", "limit", "9999", "at most 2000"},
		{"logs/context", "id", "x", "that of a log"}, {"trace/zz", "", "", "zz"},
	} {
		require.Contains(t, lake.Get(http.StatusBadRequest, root+c[0], c[1], c[2]), c[3])
	}
}

func TestAnEmptyLakeGivesEmptyLists(t *testing.T) {
	lake := servetest.New(t)
	for route, list := range map[string]string{
		"logs": "logs", "logs/volume": "levels", "logs/fields": "fields", "logs/patterns": "patterns",
		"services": "services", "services/calls": "calls",
		"traces": "traces", "traces/durations": "cells", "traces/compare": "differences",
	} {
		require.Contains(t, lake.Get(http.StatusOK, root+route), `"`+list+`":[]`)
	}
	require.Contains(t, lake.Get(http.StatusNotFound, root+"trace/1"), "does not have it")
}

func TestALogKeepsItsAddressWhenItsFileIsMergedAndAHugeOneIsCut(t *testing.T) {
	at := servetest.Scope(request.Logs, nil)
	for _, body := range []string{"before", strings.Repeat("é", 1<<20), "after"} {
		at.AppendEmpty()
		at.Log.SetTimestamp(servetest.After(0))
		at.Log.Body().SetStr(body)
	}
	type logs struct {
		Logs []struct {
			ID, Body       string
			IsCut, IsMatch bool
		}
	}
	get := func(lake *servetest.Lake, route string, parameters ...any) (answer logs) {
		require.NoError(t, json.Unmarshal([]byte(lake.Get(http.StatusOK, root+route, parameters...)), &answer))
		return answer
	}
	lake := servetest.New(t, at.Request)
	huge := get(lake, "logs", "from", servetest.Noon.Format(time.RFC3339)).Logs[1]
	require.True(t, huge.IsCut)
	require.Equal(t, strings.Repeat("é", 8<<10)+"…", huge.Body)

	tabletest.RewriteAll(t, lake.Bucket, table.Delta.Ref("logs"))
	merged := servetest.New(t)
	merged.Config.Root = lake.Bucket
	around := get(merged, "logs/context", "id", huge.ID, "service", "").Logs
	require.Len(t, around, 3)
	require.Equal(t, []any{"before", true, "after"}, []any{around[0].Body, around[1].IsMatch, around[2].Body})
}

func TestThePageMayLoadNothingFromElsewhere(t *testing.T) {
	lake, answer := servetest.New(t), httptest.NewRecorder()
	lake.Server().ServeHTTP(answer, lake.Request("/"))
	require.Contains(t, answer.Body.String(), `src="explorer/main.js"`)
	require.Equal(t, pages.Policy, answer.Header().Get("Content-Security-Policy"))
}

func TestAnAttributeIsFoundWhateverSignsItsKeyAndValueHave(t *testing.T) {
	at := servetest.Scope(request.Logs, map[string]any{"a=b<c": "=d"})
	at.AppendEmpty()
	lake := servetest.New(t, at.Request)
	require.Contains(t, lake.Get(http.StatusOK, root+"logs", "q", `"a=b<c"="=d"`), `["a=b\u003cc","=d"]`)
	require.Contains(t, lake.Get(http.StatusBadRequest, root+"logs", "q", "a==b"), "one equals sign")
}

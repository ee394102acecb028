// Package servetest runs a server on a lake in memory, for the tests of its APIs.
package servetest

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Noon is a time for tests' records.
var Noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// Lake has a server, which is started by the first request. Config and Header may be changed before that.
type Lake struct {
	Bucket *readtest.Bucket
	Config serve.Config
	Header http.Header

	t      *testing.T
	server *serve.Server
}

// New commits each request by itself.
func New(t *testing.T, requests ...*request.Request) *Lake {
	l := &Lake{t: t, Bucket: readtest.NewBucket(), Header: http.Header{}}
	l.Config = serve.Config{
		Root: l.Bucket, Guard: serve.Guard{Listen: "127.0.0.1:8891"}, Limits: records.DefaultLimits,
		Concurrent: 4, Lookback: 7 * 24 * time.Hour, Log: slog.New(slog.DiscardHandler),
	}
	for _, signal := range request.Signals {
		l.Config.Tables[signal] = []string{signal.String()}
	}
	l.Commit(requests...)
	return l
}

// Commit adds each request to the table of its signal.
func (l *Lake) Commit(requests ...*request.Request) {
	for _, r := range requests {
		readtest.Commit(l.t, l.Bucket, table.Delta.Ref(l.Config.Tables[r.Signal][0]), "otel", r)
	}
}

// Server returns the server.
func (l *Lake) Server() *serve.Server {
	if l.server == nil {
		l.server = serve.New(l.Config)
		l.t.Cleanup(l.server.Close)
	}
	return l.server
}

// Request takes names and values in turn.
func (l *Lake) Request(path string, parameters ...any) *http.Request {
	form := url.Values{}
	for i := 0; i < len(parameters); i += 2 {
		form.Add(fmt.Sprint(parameters[i]), fmt.Sprint(parameters[i+1]))
	}
	target := "http://127.0.0.1:8891" + path + "?" + form.Encode()
	r := httptest.NewRequestWithContext(l.t.Context(), http.MethodGet, target, nil)
	r.Header = l.Header.Clone()
	return r
}

// Do returns the answer to a request.
func (l *Lake) Do(r *http.Request) (status int, body string) {
	answer := httptest.NewRecorder()
	l.Server().ServeHTTP(answer, r)
	return answer.Code, answer.Body.String()
}

// Get returns the body of an answer that must have some status.
func (l *Lake) Get(status int, path string, parameters ...any) string {
	l.t.Helper()
	got, body := l.Do(l.Request(path, parameters...))
	require.Equal(l.t, status, got, "%s %v: %s", path, parameters, body)
	return body
}

// Data returns the member "data" of a successful answer.
func Data[T any](l *Lake, path string, parameters ...any) T {
	l.t.Helper()
	var answer struct{ Data T }
	require.NoError(l.t, json.Unmarshal([]byte(l.Get(http.StatusOK, path, parameters...)), &answer))
	return answer.Data
}

// Series returns each series of the answer to a query as its labels, and its values with spaces between them.
func (l *Lake) Series(path string, parameters ...any) map[string]string {
	l.t.Helper()
	type series struct {
		Metric map[string]string
		Value  [2]any
		Values [][2]any
	}
	found := map[string]string{}
	for _, s := range Data[struct{ Result []series }](l, path, parameters...).Result {
		if s.Values == nil {
			s.Values = [][2]any{s.Value}
		}
		var values []string
		for _, point := range s.Values {
			values = append(values, fmt.Sprint(point[1]))
		}
		found[strings.TrimPrefix(fmt.Sprint(s.Metric), "map")] = strings.Join(values, " ")
	}
	return found
}

// Scope starts a request with one resource, whose attributes are given, and one scope.
func Scope(signal request.Signal, resource map[string]any) *request.Record {
	r := request.New(signal)
	r.Envelope = request.NewEnvelope()
	at := r.AppendScope("", "")
	Put(at.Resource.Attributes(), resource)
	return at
}

// Put adds attributes in the order of their keys.
func Put(into pcommon.Map, attributes map[string]any) {
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		_ = into.PutEmpty(key).FromRaw(attributes[key])
	}
}

// After returns the time that is so long after Noon.
func After(d time.Duration) pcommon.Timestamp { return pcommon.NewTimestampFromTime(Noon.Add(d)) }

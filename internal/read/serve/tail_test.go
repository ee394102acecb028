package serve_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/access"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// listen serves a lake until the test ends or stop is called, and returns the URL of its tail.
func listen(t *testing.T, lake *servetest.Lake) (address string, stop func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	server, served := lake.Server(), make(chan error)
	go func() { served <- server.Serve(ctx, listener) }()
	stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(t, <-served)
	})
	t.Cleanup(stop)
	return "ws://" + listener.Addr().String() + "/loki/api/v1/tail?", stop
}

type tailed struct {
	Streams []struct{ Values [][2]string }
	Dropped []struct{ Timestamp string } `json:"dropped_entries"`
}

func dial(t *testing.T, address, query string, header http.Header) (*websocket.Conn, int) {
	form := url.Values{"query": {query}, "start": {fmt.Sprint(noon.Unix())}, "limit": {"3"}}
	options := &websocket.DialOptions{HTTPHeader: header}
	//nolint:bodyclose // Dial closes it.
	connection, response, err := websocket.Dial(t.Context(), address+form.Encode(), options)
	require.NotNil(t, response, err)
	if err == nil {
		connection.SetReadLimit(-1)
		t.Cleanup(func() { _ = connection.CloseNow() })
	}
	return connection, response.StatusCode
}

func nextLines(t *testing.T, connection *websocket.Conn) (lines []string, dropped int) {
	var message tailed
	require.NoError(t, wsjson.Read(t.Context(), connection, &message))
	for _, stream := range message.Streams {
		for _, value := range stream.Values {
			lines = append(lines, value[1])
		}
	}
	slices.Sort(lines)
	return lines, len(message.Dropped)
}

func logsOf(team string, after time.Duration, lines ...string) *request.Request {
	at := servetest.Scope(request.Logs, map[string]any{"service.name": "of-" + team, "team": team})
	for i, line := range lines {
		at.AppendEmpty()
		at.Log.SetTimestamp(servetest.After(after + time.Duration(i)))
		at.Log.Body().SetStr(line)
	}
	return at.Request
}

func bearer(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

func TestATailGivesEachNewLineOnceAndOnlyToItsTeam(t *testing.T) {
	lake := servetest.New(t, logsOf("a", 0, "a1", "a2", "a3", "a4", "skip"), logsOf("b", time.Second, "b1"))
	lake.Config.Tables[request.Logs] = []string{"logs", "later"}
	admit(lake, access.Reader{Limit: ofTeamA})
	address, stop := listen(t, lake)
	const query = `{service_name=~".+"} != "skip"`
	team, _ := dial(t, address, query, bearer(tokenOfA))
	onCall, _ := dial(t, address, query, bearer(tokenOfOnCall))
	expect := func(connection *websocket.Conn, want ...string) {
		var got []string
		for len(got) < len(want) {
			lines, _ := nextLines(t, connection)
			got = append(got, lines...)
		}
		require.ElementsMatch(t, want, got)
	}
	expect(team, "a2", "a3", "a4")
	expect(onCall, "a3", "a4", "b1")

	lake.Commit(logsOf("b", time.Minute, "b2"), logsOf("a", -100*time.Hour, "late", "skip"))
	logs := deltatable.New(lake.Bucket.Store, table.Delta.Ref("logs"), 0)
	_, err := upkeep.Compact(t.Context(), logs, upkeep.Policy{TargetSize: 1 << 30, All: true}, nil)
	require.NoError(t, err)
	readtest.Commit(t, lake.Bucket, table.Delta.Ref("later"), "otel", logsOf("a", 0, "a5"), logsOf("b", 0, "b3"))
	expect(team, "late", "a5")
	expect(onCall, "b2", "late", "a5", "b3")

	require.NoError(t, lake.Server().SetReaders(lake.Config.Readers[1:]))
	lake.Commit(logsOf("a", 0, slices.Repeat([]string{"flood"}, 6000)...))
	require.ErrorContains(t, wsjson.Read(t.Context(), team, &tailed{}), "what this reader may see has changed")
	lines, dropped := nextLines(t, onCall)
	require.Equal(t, []int{5000, 1}, []int{len(lines), dropped})

	var stopping sync.WaitGroup
	stopping.Go(stop)
	require.Equal(t, websocket.StatusGoingAway, websocket.CloseStatus(wsjson.Read(t.Context(), onCall, &tailed{})))
	stopping.Wait()
}

func TestATailIsRefusedBeforeItOpens(t *testing.T) {
	address, _ := listen(t, servetest.New(t))
	for query, want := range map[string]int{"": 400, "{": 400, `rate({a="b"}[1m])`: 400} {
		_, status := dial(t, address, query, nil)
		require.Equal(t, want, status, query)
	}
	_, status := dial(t, address, "{}", http.Header{"Origin": {"http://elsewhere.example"}})
	require.Equal(t, http.StatusForbidden, status)
	for range 20 {
		_, status = dial(t, address, "{}", nil)
		require.Equal(t, http.StatusSwitchingProtocols, status)
	}
	_, status = dial(t, address, "{}", nil)
	require.Equal(t, http.StatusTooManyRequests, status)
}

package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
)

// importLog stores a log of the present moment. Its body goes into JSON as it is.
func importLog(t *testing.T, lake, body string) {
	const line = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"timeUnixNano":"%d","body":{"stringValue":"%s"}}]}]}]}`
	expect(t, 0, fmt.Sprintf(line, time.Now().UnixNano(), body), "import", lake, "-")
}

func TestLogsPrintsEachFormat(t *testing.T) {
	flags := []string{"logs", shopLake(t), "--since", "2026-01-01", "--level", "Error", "--attr", "user.id=u1",
		"--service", "checkout", "--grep", "DECLINED", "--trace", failedTrace[1:], "--format"}
	require.Equal(t, "2026-01-01T12:00:00.240Z  ERROR  checkout  card declined  trace_id="+failedTrace+
		"  user.id=u1 host.name=node-1 deployment.environment=prod\n", do(t, append(flags, "table")...))
	require.JSONEq(t, `{"time":"2026-01-01T12:00:00.24Z","service":"checkout","level":"ERROR","body":"card declined",
		"trace_id":"`+failedTrace+`","span_id":"2222222222222222","severity_number":17,"attributes":{"user.id":"u1",
		"service.name":"checkout","host.name":"node-1","deployment.environment":"prod"}}`,
		do(t, append(flags, "json")...))
	require.Contains(t, do(t, append(flags, "csv")...), "time,service,level,body,trace_id,attributes,span_id,"+
		"severity_number\n2026-01-01T12:00:00.24Z,checkout,ERROR,card declined,")
}

func TestTracesDescribesWholeTraces(t *testing.T) {
	lake := shopLake(t)
	const header = "trace_id,start,service,name,duration_ms,spans,errors\n"
	const failed = failedTrace + ",2026-01-01T12:00:00Z,checkout,POST /orders,300,2,1\n"
	const other = "1bf7651916cd43dd8448eb211c80319d,2026-01-01T12:00:01Z,checkout,POST /orders,100,3,0\n"
	for flags, want := range map[string]string{
		"": other + failed, "--limit 1": other, "--errors": failed, "--min-duration 200ms": failed,
		"--service assistant --name chat": other, "--attr http.response.status_code=502 --table events": failed,
		"--name absent": "",
	} {
		call := append([]string{"traces", lake, "--since", "2026-01-01", "--format", "csv"}, strings.Fields(flags)...)
		require.Equal(t, header+want, do(t, call...), flags)
	}
}

func TestTraceAddsColumnsAfterItsFirstOnes(t *testing.T) {
	lake := t.TempDir()
	const span = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"` + failedTrace + `","name":"pay",
		"startTimeUnixNano":"1000000000","attributes":[{"key":"n","value":{"intValue":"1"}}],"events":[{
		"name":"exception","attributes":[{"key":"exception.message","value":{"stringValue":"no funds"}}]}]}]}]}]}`
	expect(t, 0, span, "import", lake, "-")
	const columns = "type,depth,time,duration_ms,service,text,status,span_id,parent_span_id,status_message,events\n"
	require.True(t, strings.HasPrefix(do(t, "trace", lake, failedTrace, "--format", "csv"), columns))
	parent := "traceparent: 00-" + failedTrace + "-1111111111111111-01"
	require.Contains(t, do(t, "trace", lake, parent, "--format", "json", "--attributes"),
		`"events":[{"attributes":{"exception.message":"no funds"},"name":"exception","time":null}],`+
			`"attributes":{"n":"1"}}`)
	require.Contains(t, do(t, "trace", lake, failedTrace[1:]), "│ no funds\n")
}

func TestAnEmptyResultNamesItsPeriod(t *testing.T) {
	lake := shopLake(t)
	for _, word := range []string{"logs", "traces"} {
		out, messages := expect(t, 0, "", word, lake, "--until", "2026-01-01")
		require.Empty(t, out)
		require.Contains(t, messages,
			"No "+word+" were found between 2025-12-31T23:00:00Z and 2026-01-01T00:00:00Z. That")
		_, messages = expect(t, 0, "", word, lake, "--since", "2026-01-02")
		require.Equal(t, "No "+word+" were found since 2026-01-02T00:00:00Z.\n", messages)
	}
	_, messages := expect(t, 1, "", "trace", lake, failedTrace, "--since", "2026-01-02")
	require.Contains(t, messages, "is not in the lake since 2026-01-02T00:00:00Z")
}

func TestAWrongSearchIsStatus2(t *testing.T) {
	for flags, want := range map[string]string{
		"--level loud": "from 1 to 24", "--attr user": "KEY=VALUE", "--trace xyz": "hex digits",
		"--limit -1": "negative", "--follow --until 1h": "no end", "--since 1h --until 2h": "earlier than",
	} {
		_, messages := expect(t, 2, "", append([]string{"logs", t.TempDir()}, strings.Fields(flags)...)...)
		require.Contains(t, messages, want)
	}
}

func TestEveryReadingCommandNamesALakeWithNoTables(t *testing.T) {
	empty, other := t.TempDir(), t.TempDir()
	for call, status := range map[string]int{
		"tables": 0, "ddl": 0, "verify": 0, "query select(1)": 0,
		"logs": 1, "traces": 1, "trace 1": 1, "history logs": 1, "export logs --output -": 1,
	} {
		words := strings.Fields(call)
		_, messages := expect(t, status, "", append([]string{words[0], empty}, words[1:]...)...)
		require.Equal(t, 1, strings.Count(messages, "There is no lake at "), call)
		require.Contains(t, messages, filepath.Base(empty))
	}
	require.NoError(t, os.Mkdir(filepath.Join(other, "photos"), 0o700))
	_, messages := expect(t, 0, "", "tables", other)
	require.Contains(t, messages, "There is no lake at ")
}

func TestFollowPrintsEachLineAtOnceAndEndsWellWhenInterrupted(t *testing.T) {
	for _, format := range []string{"table", "csv", "json"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			lake := t.TempDir()
			importLog(t, lake, "first")
			ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
			defer interrupt()
			printed, out := io.Pipe()
			status := make(chan int, 1)
			go func() {
				status <- run(ctx, []string{"logs", lake, "--follow", "--format", format}, nil, out, io.Discard)
				out.Close()
			}()
			lines := bufio.NewScanner(printed)
			next := func() string {
				require.True(t, lines.Scan())
				return lines.Text()
			}
			if format == "csv" {
				require.Contains(t, next(), "time,service")
			}
			require.Contains(t, next(), "first")
			importLog(t, lake, `second\u001b[2J`)
			do(t, "compact", lake)
			require.Contains(t, next(), `second\u001b[2J`)
			importLog(t, lake, "third")
			require.Contains(t, next(), "third")
			interrupt()
			require.False(t, lines.Scan())
			require.Zero(t, <-status)
		})
	}
}

type failingWriter struct{ error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.error }

func TestAClosedPipeIsNoFailureButAFullDiskIs(t *testing.T) {
	lake := shopLake(t)
	for _, call := range [][]string{{"logs"}, {"logs", "--follow"}, {"traces"}, {"trace", failedTrace}} {
		call = append([]string{call[0], lake, "--since", "2026-01-01"}, call[1:]...)
		var messages bytes.Buffer
		require.Zero(t, run(t.Context(), call, nil, failingWriter{syscall.EPIPE}, &messages), call)
		require.Empty(t, messages.String())
		require.Equal(t, 1, run(t.Context(), call, nil, failingWriter{syscall.ENOSPC}, &messages), call)
	}
}

func TestATerminalGetsColourAndOnlyTheAttributesThatFit(t *testing.T) {
	log := search.Log{Service: "s", Level: "ERROR", Severity: 17, Body: "b", Attributes: attribute.List{
		{Key: "cause", Value: "a timeout"}, {Key: "host", Value: "node-1"}, {Key: "user", Value: "u\a"},
	}}
	line := func(out output, all bool) string {
		return newLogPrinter(&out, render.Table, search.LogQuery{Texts: []string{"timeout"}}, all, false).line("", log)
	}
	const start = `0001-01-01T00:00:00.000Z  ERROR  s  b  cause="a timeout"  user=u\u0007 `
	require.Equal(t, start+"host=nod…", line(output{width: 80}, false))
	require.Equal(t, start+"host=node-1", line(output{width: 80}, true))
	require.Contains(t, line(output{width: 80, coloured: true}, false), "\x1b[31mERROR\x1b[0m")

	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	require.True(t, allowsColour())
	t.Setenv("NO_COLOR", "1")
	require.False(t, allowsColour())
}

func TestASearchSaysWhatItsResultDoesNotShow(t *testing.T) {
	lake := shopLake(t)
	for _, word := range []string{"logs", "traces"} {
		call := []string{word, lake, "--since", "2026-01-01", "--format", "json"}
		all, messages := expect(t, 0, "", append(call, "--service", "checkout", "--service", "chekout")...)
		require.Contains(t, messages, `The service "chekout" has no `+word+" since 2026-01-01T00:00:00Z. These have: ")
		count := strings.Count(all, "\n")
		_, messages = expect(t, 0, "", append(call, "--service", "checkout", "--limit", fmt.Sprint(count))...)
		require.Empty(t, messages)
		newest, messages := expect(t, 0, "", append(call, "--limit", "1")...)
		require.Equal(t, 1, strings.Count(newest, "\n"))
		require.Contains(t, messages, "Raise --limit")
	}
	require.Contains(t, do(t, "logs", lake, "--trace", "1", "--trace", failedTrace), "card declined")
}

func TestATraceHasTheLogsThatNameItInAnAttribute(t *testing.T) {
	lake := shopLake(t)
	const log = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"timeUnixNano":"1767268800100000000","body":{
		"stringValue":"parsed"},"attributes":[{"key":"trace_id","value":{"stringValue":"` + failedTrace + `"}}]}]}]}]}`
	expect(t, 0, log, "import", lake, "-")
	require.Equal(t, 1, strings.Count(do(t, "trace", lake, failedTrace), "parsed"))
}

package mcpserver

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// TestMain makes this program a server of an empty lake, if it is given "serve" and a timeout.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "serve" {
		os.Exit(m.Run())
	}
	config := Config{
		Serve: serve.Config{
			Root: tabletest.Memory(), Limits: records.DefaultLimits, Concurrent: 1, Log: slog.New(slog.DiscardHandler),
		},
		Command: os.Args,
	}
	config.Serve.Limits.Time, _ = time.ParseDuration(os.Args[2])
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt)
	if err := Serve(ctx, config, os.Stdin, os.Stdout); err != nil && ctx.Err() == nil {
		os.Exit(1)
	}
}

type client struct {
	*mcp.ClientSession
	t      *testing.T
	server *os.Process
	// dir has the temporary files.
	dir string
}

// connect also checks that the server ends well, and leaves no file behind.
func connect(t *testing.T, timeout string) client {
	server, dir := exec.CommandContext(context.WithoutCancel(t.Context()), os.Args[0], "serve", timeout), t.TempDir()
	server.Env = append(os.Environ(), "TMPDIR="+dir)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).
		Connect(t.Context(), &mcp.CommandTransport{Command: server}, nil)
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, session.Close())
		left, err := os.ReadDir(dir)
		require.NoError(t, err)
		require.Empty(t, left)
	})
	return client{session, t, server.Process, dir}
}

func (c client) call(tool, argument, value string) string {
	asked := &mcp.CallToolParams{Name: tool, Arguments: map[string]any{argument: value}}
	result, err := c.CallTool(c.t.Context(), asked)
	require.NoError(c.t, err)
	text := result.Content[0].(*mcp.TextContent).Text
	require.Less(c.t, len(text), largestAnswer+longestText)
	return text
}

func (c client) query(sql string) string { return c.call("query", "sql", sql) }

func TestNoStatementHarmsTheServer(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow; make race runs it")
	}
	c := connect(t, "1m")
	require.Equal(t, "Nothing was found.", c.query("from enable_logging(storage = 'stdout')"))
	require.Contains(t, c.query("select repeat('x', 3_000_000_000)"), "more than 2.0 GiB of memory")
	require.Equal(t, "{\"n\":1}\n", c.query("select 1 as n"))
}

const endless = "select levenshtein(repeat('x', 9_000_000), repeat('y', 9_000_000))"

func TestASignalEndsTheServerDuringAStatement(t *testing.T) {
	c := connect(t, "1h")
	var calls sync.WaitGroup
	calls.Go(func() {
		_, _ = c.CallTool(t.Context(), &mcp.CallToolParams{Name: "query", Arguments: statement{endless}})
	})
	files := func() int {
		all, _ := os.ReadDir(c.dir)
		return len(all)
	}
	require.Eventually(t, func() bool { return files() > 0 }, time.Minute, time.Millisecond)
	require.NoError(t, c.server.Signal(os.Interrupt))
	require.Eventually(t, func() bool { return files() == 0 }, time.Minute, time.Millisecond)
	calls.Wait()
}

func TestTheTimeoutHoldsWithinAFunction(t *testing.T) {
	require.Contains(t, connect(t, "1s").query(endless), "--timeout")
}

func TestALargeValueOfAnyKindIsCut(t *testing.T) {
	c := connect(t, "1m")
	for _, value := range []string{
		"map(range(5000), range(5000))", "map([repeat('k', 99_999)], [1])", "repeat('1', 40_000)::bignum",
	} {
		require.Regexp(t, `^\{"v":.*\}\nA long value was cut`, c.query("select "+value+" as v"))
	}
}

func TestAWrongArgumentGetsAShortErrorThatNamesIt(t *testing.T) {
	c := connect(t, "1m")
	require.Contains(t, c.call("logs", "limit", strings.Repeat("x", 99_999)), "limit")
	require.Contains(t, c.call("trace", "trace_id", ""), "trace_id")
}

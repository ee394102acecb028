package render

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func printed(t *testing.T, format Format, values ...any) string {
	var out strings.Builder
	p := NewPrinter(&out, format, "v")
	for _, value := range values {
		p.Row(value)
	}
	require.NoError(t, p.Close())
	return out.String()
}

func TestTelemetryCannotSteerATerminal(t *testing.T) {
	const hostile = "\x1b[2J\u009b1m\u202e\a\r"
	for _, format := range []Format{Table, CSV, JSON} {
		out := printed(t, format, hostile, map[string]any{hostile: []any{hostile}})
		require.False(t, strings.ContainsAny(out, "\x1b\u009b\u202e\a\r"), "%q", out)
		require.Contains(t, out, `\u001b[2J`)
	}
}

func TestCSVCannotRunInASpreadsheet(t *testing.T) {
	require.Equal(t, "v\n'=1+1\n'@SUM(A1)\n'-x\n' +a\n-5\n-2.5\nplain\n",
		printed(t, CSV, "=1+1", "@SUM(A1)", "-x", " +a", "-5", -2.5, "plain"))
}

func TestValuesPrintReadably(t *testing.T) {
	require.Equal(t, "{\"v\":9007199254740993}\n{\"v\":[\"NaN\"]}\n",
		printed(t, JSON, int64(1<<53+1), []any{math.NaN()}))
	require.Equal(t, "v\n─────────\n{\"a\":\"<\"}\nNULL\n", printed(t, Table, map[string]any{"a": "<"}, nil))
}

func TestAWideTableIsCutToTheTerminalOrPrintedVertically(t *testing.T) {
	long := strings.Repeat("界", 30)
	onTerminal := func(width, rows int) string {
		var out strings.Builder
		p := NewPrinter(&out, Table, "n", "text")
		p.Width = width
		for row := range rows {
			p.Row(row, long)
		}
		require.NoError(t, p.Close())
		return out.String()
	}
	require.Contains(t, onTerminal(63, 2), "\n1  "+long+"\n")
	require.Contains(t, onTerminal(44, 2), "\n1  "+strings.Repeat("界", 20)+"…\n")
	require.Equal(t, "── 1 ────\nn     0\ntext  "+long+"\n", onTerminal(44, 1), "one row is shown whole")
	require.Contains(t, onTerminal(30, 2), "── 2 ────\nn     1\ntext  "+long+"\n", "a cut would leave too little")
}

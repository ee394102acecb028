package prompt

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func typing(history, keys string) *editor {
	return newEditor(Prompt{
		Keyboard: strings.NewReader(keys), Screen: io.Discard, Width: func() int { return 0 }, HistoryFile: history,
	})
}

func TestCtrlCDropsWhatIsTypedAndTheNextSessionRecallsLines(t *testing.T) {
	history := filepath.Join(t.TempDir(), "history")
	const ctrlC, up = "\x03", "\x1b[A"
	for _, typed := range []string{"select\rnonsense" + ctrlC + "select 1;\r", up + "\r"} {
		statement, err := typing(history, typed).readStatement(t.Context())
		require.NoError(t, err)
		require.Equal(t, "select 1;", statement)
	}
}

func TestPastedSQLEndsAtItsRealSemicolon(t *testing.T) {
	history := filepath.Join(t.TempDir(), "history")
	e := typing(history, "select\t'a;\rb' -- c;\r, 2; -- it's all\r")
	statement, err := e.readStatement(t.Context())
	require.NoError(t, err)
	require.Equal(t, "select 'a;\nb' -- c;\n, 2; -- it's all", statement)
	require.Equal(t, []string{"select 'a; b'   , 2;"}, e.history.lines)
}

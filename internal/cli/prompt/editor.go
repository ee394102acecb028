package prompt

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/term"
)

// editor reads statements from a terminal.
type editor struct {
	keyboard io.Reader
	width    func() int
	keys     *keys
	terminal *term.Terminal
	history  *history
}

func newEditor(p Prompt) *editor {
	e := &editor{keyboard: p.Keyboard, width: p.Width, keys: &keys{from: bufio.NewReader(p.Keyboard)}}
	e.terminal = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{e.keys, p.Screen}, "")
	e.history = loadHistory(p.HistoryFile)
	e.terminal.History = e.history
	return e
}

// readStatement reads a line that is a command, or lines up to one that ends in a semicolon.
// Ctrl-D is io.EOF, and so is the end of the context.
func (e *editor) readStatement(ctx context.Context) (string, error) {
	if file, isFile := e.keyboard.(*os.File); isFile {
		cooked, err := term.MakeRaw(int(file.Fd()))
		if err != nil {
			return "", err
		}
		defer func() { _ = term.Restore(int(file.Fd()), cooked) }()
	}
	var statement string
	done := make(chan error, 1)
	go func() { // A read from a terminal cannot be stopped. If the context ends, so does the program.
		var err error
		statement, err = e.readLines()
		done <- err
	}()
	select {
	case err := <-done:
		return statement, err
	case <-ctx.Done():
		return "", io.EOF
	}
}

func (e *editor) readLines() (statement string, _ error) {
	for !isWhole(statement) {
		e.terminal.SetPrompt("lake> ")
		if statement != "" {
			e.terminal.SetPrompt("  ... ")
		}
		_ = e.terminal.SetSize(cmp.Or(e.width(), 80), 24)
		line, err := e.terminal.ReadLine()
		if err != nil {
			return "", err
		}
		statement = strings.TrimSpace(statement + "\n" + line)
		if e.keys.interrupted {
			statement, e.keys.interrupted = "", false
		}
	}
	e.history.keep(strings.ReplaceAll(withoutComments(statement), "\n", " "))
	return statement, nil
}

// quotedOrComment matches a string, a quoted name or a comment. One that is not closed reaches to the end.
var quotedOrComment = regexp.MustCompile(`(?s)'[^']*'?|"[^"]*"?|\$\$.*?(?:\$\$|$)|--[^\n]*|/\*.*?(?:\*/|$)`)

func withoutComments(text string) string {
	return strings.TrimSpace(quotedOrComment.ReplaceAllStringFunc(text, func(match string) string {
		if strings.HasPrefix(match, "--") || strings.HasPrefix(match, "/*") {
			return " "
		}
		return match
	}))
}

func isWhole(text string) bool {
	isCommand := strings.HasPrefix(text, ".") || slices.Contains([]string{"exit", "quit", `\q`, "q"}, text)
	return isCommand || strings.HasSuffix(quotedOrComment.ReplaceAllString(withoutComments(text), "x"), ";")
}

// keys passes key presses on one at a time. The terminal takes Ctrl-C for the end of its
// input, so it gets the keys that empty the line and enter it instead.
type keys struct {
	from        *bufio.Reader
	interrupted bool
}

func (k *keys) Read(into []byte) (int, error) {
	const ctrlC, toEnd, eraseLine = "\x03", "\x05", "\x15"
	key, err := k.from.ReadByte()
	if err != nil {
		return 0, err
	}
	if key == ctrlC[0] {
		k.interrupted = true
		return copy(into, toEnd+eraseLine+"\r"), nil
	}
	if key == '\t' { // The terminal would drop it, and join two words.
		key = ' '
	}
	into[0] = key
	return 1, nil
}

package main

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"
)

// editor reads statements from a terminal.
type editor struct {
	keyboard io.Reader
	keys     *keys
	terminal *term.Terminal
}

func newEditor(keyboard io.Reader, screen io.Writer) *editor {
	e := &editor{keyboard: keyboard, keys: &keys{from: bufio.NewReader(keyboard)}}
	e.terminal = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{e.keys, screen}, "")
	e.terminal.History = loadHistory(cmp.Or(os.Getenv("LAKEHOUSE_HISTORY"), expandHome("~/.lakehouse_history")))
	return e
}

// readStatement reads a line that is a command, or lines up to one that ends in a semicolon. Ctrl-D is io.EOF.
func (e *editor) readStatement() (statement string, _ error) {
	if file, isFile := e.keyboard.(*os.File); isFile {
		cooked, err := term.MakeRaw(int(file.Fd()))
		if err != nil {
			return "", err
		}
		defer func() { _ = term.Restore(int(file.Fd()), cooked) }()
	}
	for !isWhole(statement) {
		e.terminal.SetPrompt("lake> ")
		if statement != "" {
			e.terminal.SetPrompt("  ... ")
		}
		_ = e.terminal.SetSize(cmp.Or(terminalWidth(e.keyboard), 80), 24)
		line, err := e.terminal.ReadLine()
		if err != nil {
			return "", err
		}
		statement = strings.TrimSpace(statement + "\n" + line)
		if e.keys.interrupted {
			statement, e.keys.interrupted = "", false
		}
	}
	return statement, nil
}

func isWhole(text string) bool {
	isCommand := strings.HasPrefix(text, ".") || slices.Contains([]string{"exit", "quit", `\q`, "q"}, text)
	return isCommand || strings.HasSuffix(text, ";")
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
	into[0] = key
	return 1, nil
}

// history keeps the lines that were typed, from one session to the next. It works without its file too.
type history struct {
	path  string
	lines []string // oldest first
}

const historyLines = 1000

func loadHistory(path string) *history {
	text, _ := os.ReadFile(path)
	lines := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) > 2*historyLines {
		lines = lines[len(lines)-historyLines:]
		_ = os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600)
	}
	return &history{path, lines}
}

// Add appends to the file, so that several sessions can share it.
func (h *history) Add(line string) {
	if strings.TrimSpace(line) == "" || h.Len() > 0 && h.At(0) == line {
		return
	}
	h.lines = append(h.lines, line)
	if file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		_, _ = file.WriteString(line + "\n")
		_ = file.Close()
	}
}

func (h *history) Len() int           { return len(h.lines) }
func (h *history) At(back int) string { return h.lines[len(h.lines)-1-back] }

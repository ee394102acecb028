package prompt

import (
	"os"
	"strings"
)

// history keeps the statements that were typed, each on one line, from one session to the next.
// It works without its file too.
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

// Add is given each line by the terminal. Only whole statements are kept.
func (*history) Add(string) {}

// keep appends to the file, so that several sessions can share it.
func (h *history) keep(line string) {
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

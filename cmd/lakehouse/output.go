package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
)

// output is standard output, for a command that prints lines of its own. Write errors come from Flush.
type output struct {
	*bufio.Writer
	width    int // of the terminal, or zero
	coloured bool
}

func newOutput(c *cobra.Command) *output {
	width := terminalWidth(c.OutOrStdout())
	return &output{bufio.NewWriter(c.OutOrStdout()), width, width > 0 && allowsColour()}
}

func allowsColour() bool { return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" }

// errPipeClosed means that whoever read the output has had enough, as head does.
// On a real standard output, SIGPIPE usually ends the program first.
var errPipeClosed = errors.New("the output was closed")

func (o *output) Flush() error {
	err := o.Writer.Flush()
	if errors.Is(err, syscall.EPIPE) {
		return errPipeClosed
	}
	return err
}

func unlessPipeClosed(err error) error {
	if errors.Is(err, errPipeClosed) {
		return nil
	}
	return err
}

// colour is the number of an ANSI text attribute.
type colour int

const plain, faint, red, yellow, cyan colour = 0, 2, 31, 33, 36

// paint colours text, if the output is for that.
func (o *output) paint(c colour, text string) string {
	if !o.coloured || c == plain || text == "" {
		return text
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", c, text)
}

func (o *output) in(c colour) func(string) string {
	return func(text string) string { return o.paint(c, text) }
}

// terminalWidth returns 0 for what is not a terminal.
func terminalWidth(stream any) int {
	file, ok := stream.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, _ := term.GetSize(int(file.Fd())); width > 0 {
		return width
	}
	return 80
}

// exactTime has a fixed width, so that times line up.
const exactTime = "2006-01-02T15:04:05.000Z"

func nullUnless(known bool, value any) any {
	if !known {
		return nil
	}
	return value
}

func nullIfEmpty(text string) any { return nullUnless(text != "", text) }

// printRows prints nothing for people if there are no rows. A note says more than an empty table.
func printRows(c *cobra.Command, format render.Format, rows [][]any, names ...string) error {
	if format == render.Table && len(rows) == 0 {
		return nil
	}
	out := newOutput(c)
	printer := render.NewPrinter(out, format, names...)
	if !slices.Contains(names, "trace_id") { // An id is of no use if it is cut.
		printer.Width = out.width
	}
	for _, row := range rows {
		printer.Row(row...)
	}
	_ = printer.Close() // The output keeps its error.
	return out.Flush()
}

func shownTime(format render.Format, t time.Time) any {
	if format == render.Table {
		return t.UTC().Format(exactTime)
	}
	return t.UTC()
}

// rounded leaves people three digits of a number, or all of its whole part.
func rounded(format render.Format, number float64) float64 {
	if format != render.Table {
		return number
	}
	digits := max(3, len(strconv.FormatFloat(number, 'f', 0, 64)))
	number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'g', digits, 64), 64)
	return number
}

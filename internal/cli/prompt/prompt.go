// Package prompt is the prompt of lakehouse query: its own commands, its line editor and its history.
package prompt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
)

const help = `End a statement with ; to run it. Each sees the newest commits.
Ctrl-C ends a statement, or drops what you have typed. The arrow keys recall earlier statements.

.tables          list the tables
.schema [TABLE]  list the columns of a table, or of all
.format FORMAT   print table, csv or json
.vertical        print each value whole, on a line of its own; again to turn it off
.help            show this
.quit            leave, as Ctrl-D does

Macros: duration_ms(start, end), has_word(text, word), attribute_number(attributes, key),
attribute_values(key, attributes, restore), histogram_quantile(q, bounds, counts),
exponential_histogram_quantile(q, scale, zero_count, positive_offset, positive_counts)`

// Console runs what is typed, and prints the results.
type Console interface {
	// Answer runs a statement.
	Answer(ctx context.Context, statement string) error
	// DescribeTables returns a sentence that names the tables.
	DescribeTables(ctx context.Context) string
	// SetFormat changes how later results are printed.
	SetFormat(name string) error
	// ToggleVertical turns the printing of each value on a line of its own on or off.
	ToggleVertical()
}

// Prompt connects a terminal to a Console.
type Prompt struct {
	Console  Console
	Keyboard io.Reader
	Screen   io.Writer
	// Width returns the terminal's present width, or 0 if that is unknown.
	Width func() int
	// HistoryFile keeps the statements from one run to the next.
	HistoryFile string
}

// Run answers the statements that someone types, until they leave.
func (p Prompt) Run(ctx context.Context) error {
	p.say(p.Console.DescribeTables(ctx))
	p.say("End a statement with ; and leave with Ctrl-D. Type .help for more.")
	editor := newEditor(p)
	// Here Ctrl-C ends a statement, and not the session.
	session, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	for {
		text, err := editor.readStatement(session)
		if errors.Is(err, io.EOF) || slices.Contains([]string{"exit", "quit", "q"}, strings.Trim(text, `.\; `)) {
			return nil
		}
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(session, os.Interrupt)
		if err := p.obey(ctx, text); err != nil {
			p.say(err.Error())
		}
		stop()
	}
}

// obey runs a statement, or one of the prompt's own commands.
func (p Prompt) obey(ctx context.Context, text string) error {
	if !strings.HasPrefix(text, ".") {
		return p.Console.Answer(ctx, text)
	}
	command, argument, _ := strings.Cut(strings.TrimRight(text, "; "), " ")
	argument = strings.TrimSpace(argument)
	switch strings.ToLower(command) {
	case ".help":
		p.say(help)
	case ".tables":
		p.say(p.Console.DescribeTables(ctx))
	case ".schema":
		return p.Console.Answer(ctx, schemaStatement(argument))
	case ".format":
		return p.Console.SetFormat(argument)
	case ".vertical":
		p.Console.ToggleVertical()
	default:
		return fmt.Errorf("there is no command %s; .help lists them", command)
	}
	return nil
}

func (p Prompt) say(text string) { fmt.Fprintln(p.Screen, render.SafeLines(text)) }

func schemaStatement(table string) string {
	if table != "" {
		return `select column_name as "column", column_type as type from (describe ` + table + `)`
	}
	return `select if(schema_name = 'archive', 'archive.', '') || table_name as "table", column_name as "column",
		data_type as type from duckdb_columns where not internal order by 1, column_index`
}

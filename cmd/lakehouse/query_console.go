package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/cli/prompt"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/read/query"
)

// console runs statements for `lakehouse query`, and prints their results.
type console struct {
	command  *cobra.Command
	session  *query.Session
	format   *render.Format
	vertical bool
	// progress is that of the statement that is running.
	progress func(done, total int64)
	lacks    lackWarnings
}

// Answer runs a statement, and prints its result.
func (con *console) Answer(ctx context.Context, statement string) error {
	defer con.lacks.print(con.command)
	tell, finish := progress(con.command, "reading")
	defer finish()
	con.progress = tell
	var printer *render.Printer
	err := con.session.Run(ctx, statement, func(columns []string) func(...any) error {
		finish()
		printer = render.NewPrinter(con.command.OutOrStdout(), *con.format, columns...)
		printer.Width, printer.Vertical = terminalWidth(con.command.OutOrStdout()), con.vertical
		return func(values ...any) error {
			printer.Row(values...)
			return printer.Err()
		}
	})
	if printer != nil {
		if err = cmp.Or(printer.Close(), err); errors.Is(err, syscall.EPIPE) {
			return nil // Whoever read the output has had enough.
		}
		return err
	}
	if err != nil && strings.Contains(err.Error(), "Table with name") {
		return errors.Join(err, errors.New(con.DescribeTables(ctx)))
	}
	return err
}

// DescribeTables names the lake's tables.
func (con *console) DescribeTables(ctx context.Context) string {
	names, err := con.session.Tables(ctx)
	switch {
	case err != nil:
		return err.Error()
	case len(names) == 0:
		return "The lake has no tables yet. A table appears with its first commit."
	}
	return "Tables: " + strings.Join(names, ", ")
}

// SetFormat changes --format.
func (con *console) SetFormat(name string) error { return con.format.Set(name) }

// ToggleVertical changes --vertical.
func (con *console) ToggleVertical() { con.vertical = !con.vertical }

func (con *console) prompt() error {
	c := con.command
	return prompt.Prompt{
		Console: con, Keyboard: c.InOrStdin(), Screen: c.ErrOrStderr(),
		Width:       func() int { return terminalWidth(c.InOrStdin()) },
		HistoryFile: cmp.Or(os.Getenv("LAKEHOUSE_HISTORY"), expandHome("~/.lakehouse_history")),
	}.Run(c.Context())
}

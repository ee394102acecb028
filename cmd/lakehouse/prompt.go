package main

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
)

const promptHelp = `End a statement with ; to run it. Each sees the newest commits.
Ctrl-C ends a statement, or drops what you have typed. The arrow keys recall earlier statements.

.tables          list the tables
.schema [TABLE]  list the columns of a table, or of all
.format FORMAT   print table, csv or json
.vertical        print each value whole, on a line of its own; again to turn it off
.help            show this
.quit            leave, as Ctrl-D does

Macros: duration_ms(start, end), attribute_number(attributes, key), histogram_quantile(q, bounds, counts),
exponential_histogram_quantile(q, scale, zero_count, positive_offset, positive_counts)`

// prompt answers the statements that someone types, until they leave.
func (con *console) prompt() error {
	c := con.command
	note(c, "%s\nEnd a statement with ; and leave with Ctrl-D. Type .help for more.", con.describeTables(c.Context()))
	editor := newEditor(c.InOrStdin(), c.ErrOrStderr())
	// Here Ctrl-C ends a statement, and not the session.
	session, stop := signal.NotifyContext(context.WithoutCancel(c.Context()), syscall.SIGTERM, syscall.SIGHUP)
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
		if err := con.obey(ctx, text); err != nil {
			note(c, "%v", err)
		}
		stop()
	}
}

// obey runs a statement, or one of the prompt's own commands.
func (con *console) obey(ctx context.Context, text string) error {
	if !strings.HasPrefix(text, ".") {
		return con.answer(ctx, text)
	}
	command, argument, _ := strings.Cut(strings.TrimRight(text, "; "), " ")
	argument = strings.TrimSpace(argument)
	switch strings.ToLower(command) {
	case ".help":
		note(con.command, "%s", promptHelp)
	case ".tables":
		note(con.command, "%s", con.describeTables(ctx))
	case ".schema":
		return con.answer(ctx, schemaStatement(argument))
	case ".format":
		return con.format.Set(argument)
	case ".vertical":
		con.vertical = !con.vertical
	default:
		return fmt.Errorf("there is no command %s; .help lists them", command)
	}
	return nil
}

func schemaStatement(table string) string {
	if table != "" {
		return `select column_name as "column", column_type as type from (describe ` + table + `)`
	}
	return `select if(schema_name = 'archive', 'archive.', '') || table_name as "table", column_name as "column",
		data_type as type from duckdb_columns where not internal order by 1, column_index`
}

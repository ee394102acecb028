package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/cli/lakes"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

func logsCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "logs LAKE",
		Short: "Search the logs, or follow them",
		Long: `Show the newest logs that meet all the flags, oldest first.

With --context, each is shown among its neighbours, which need meet no flag.
With --follow, it then prints each log that is committed, once, whatever time the log
gives. Ctrl-C ends it.`,
		Example: `  lakehouse logs ./lake --service checkout --level error --since 15m
  lakehouse logs s3://bucket/otel --grep timeout --attr user.id=42 --follow`,
		Args: cobra.ExactArgs(1),
	}
	l := &logsCall{Command: c, flags: addLogFlags(c, 100, "newest logs")}
	format := formatFlag(c)
	c.Flags().IntVarP(&l.context, "context", "C", 0, "also show `N` logs of the same resource before and after each")
	follow := c.Flags().BoolP("follow", "f", false, "go on, and print new logs as they are committed")
	whole := c.Flags().Bool("attributes", false, "show all attributes, also where a terminal has no room for them")
	c.RunE = func(c *cobra.Command, arguments []string) (err error) {
		if l.query, err = l.flags.query(); err != nil {
			return err
		}
		if err := l.check(*follow); err != nil {
			return err
		}
		l.query.Limit = l.flags.oneMore()
		l.printer = newLogPrinter(newOutput(c), *format, l.query, *whole, l.context > 0)
		if !*follow {
			return unlessPipeClosed(l.search(arguments[0]))
		}
		if err := l.follow(arguments[0]); c.Context().Err() == nil { // Ctrl-C is how it is meant to end.
			return unlessPipeClosed(err)
		}
		return nil
	}
	return c
}

// logsCall is one run of the command.
type logsCall struct {
	*cobra.Command
	flags   *logFlags
	context int
	query   search.LogQuery
	printer *logPrinter
}

func (l *logsCall) check(follows bool) error {
	switch {
	case l.context < 0:
		return misuse("--context cannot be negative")
	case l.context > 0 && (l.flags.limit == 0 || l.flags.limit > search.MostAround/l.context):
		return misuse("--context needs a --limit, and the two multiplied may be at most %d", search.MostAround)
	case !follows:
	case !l.query.Period.Until.IsZero():
		return misuse("--follow has no end, so it cannot be given with --until")
	case l.context > 0:
		return misuse("--follow cannot be given with --context, since the logs after a new one have yet to come")
	case len(l.flags.tables) > 1:
		return misuse("--follow takes only one --table")
	}
	return nil
}

func (l *logsCall) search(lake string) error {
	t, err := l.flags.open(l.Command, lake)
	if err != nil {
		return err
	}
	return l.printResult(t)
}

func (l *logsCall) printResult(t records.Table) error {
	var found int
	err := search.Logs(l.Context(), t, l.query, func(logs []search.Log) error {
		if found += len(logs); found == l.query.Limit { // With a limit, they all come at once.
			logs = logs[1:]
		}
		if l.context == 0 {
			return l.printer.print(logs)
		}
		passages, err := search.Around(l.Context(), t, logs, l.context, 0)
		return cmp.Or(err, l.printer.printPassages(passages))
	})
	if err != nil {
		return err
	}
	if found == 0 {
		err = l.printer.print(nil) // CSV still has its header.
	}
	return cmp.Or(err, t.Incomplete(), l.flags.explain(l.Command, t, found))
}

func (l *logsCall) follow(lake string) error {
	root, err := opener(l.Command).Open(l.Context(), lake)
	if errors.Is(err, lakes.ErrNoFolder) { // A collector may be about to make it.
		root, err = lakes.OpenStore(l.Context(), lake)
	}
	if err != nil {
		return err
	}
	t, follower, err := search.Follow(l.Context(), l.flags.source(root, l.flags.tables[0]))
	if err == nil {
		err = l.printResult(t)
	}
	switch {
	case errors.Is(err, records.ErrNoTable):
		note(l.Command, "%v. Waiting for its first commit.", err)
	case errors.Is(err, records.ErrIncomplete):
		note(l.Command, "lakehouse: %v", err)
	case err != nil:
		return err
	}
	return follower.Logs(l.Context(), l.query, l.printer.print, l.noteTrouble())
}

// noteTrouble names a failure when it begins, and then once a minute.
func (l *logsCall) noteTrouble() func(error) {
	var noted time.Time
	return func(err error) {
		switch {
		case err == nil:
			note(l.Command, "The lake can be read again.")
			noted = time.Time{}
		case errors.Is(err, records.ErrIncomplete):
			note(l.Command, "lakehouse: %v", err)
		case time.Since(noted) >= time.Minute:
			note(l.Command, "lakehouse: %v; trying again", err)
			noted = time.Now()
		}
	}
}

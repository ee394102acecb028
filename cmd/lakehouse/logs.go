package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/cli/lakes"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

func logsCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "logs LAKE",
		Short: "Search the logs, or follow them",
		Long: `Show the newest logs that meet all the flags, oldest first.

With --follow, it then prints each log that is committed, once, whatever time the log
gives. Ctrl-C ends it.`,
		Example: `  lakehouse logs ./lake --service checkout --level error --since 15m
  lakehouse logs s3://bucket/otel --grep timeout --attr user.id=42 --follow`,
		Args: cobra.ExactArgs(1),
	}
	l := &logsCall{Command: c, flags: addSearchFlags(c, "logs", 100)}
	format := formatFlag(c)
	c.Flags().Var((*levelFlag)(&l.query.Severity), "level",
		"the least severity: trace, debug, info, warn, error, fatal, or a number from 1 to 24")
	completeWith(c, "level", "trace", "debug", "info", "warn", "error", "fatal")
	c.Flags().StringArrayVar(&l.query.Words, "word", nil,
		"a whole `WORD` or id in the body or an attribute's value, in any letter case; if repeated, all of them")
	c.Flags().StringArrayVar(&l.query.Texts, "grep", nil,
		"plain `TEXT` in the body or an attribute's value, in any letter case; if repeated, all of them")
	c.Flags().Var((*traceIDFlag)(&l.query.TraceIDs), "trace",
		"only of this trace, given as an id or a traceparent; all times are searched unless you give --since")
	follow := c.Flags().BoolP("follow", "f", false, "go on, and print new logs as they are committed")
	whole := c.Flags().Bool("attributes", false, "show all attributes, also where a terminal has no room for them")
	c.RunE = func(c *cobra.Command, arguments []string) error {
		if *follow && !l.flags.period.Until.IsZero() {
			return misuse("--follow has no end, so it cannot be given with --until")
		}
		if err := l.flags.check(len(l.query.TraceIDs) > 0); err != nil {
			return err
		}
		l.query.Period, l.query.Services, l.query.Limit = *l.flags.period, l.flags.services, l.flags.oneMore()
		l.query.Attributes = match.Condition(l.flags.attributes)
		l.printer = newLogPrinter(newOutput(c), *format, l.query, *whole)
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
	flags   *searchFlags
	query   search.LogQuery
	printer *logPrinter
}

func (l *logsCall) search(lake string) error {
	t, err := l.flags.open(l.Command, lake)
	if err != nil {
		return err
	}
	return l.printResult(t)
}

func (l *logsCall) printResult(t records.Table) error {
	var latest time.Time
	var found, unordered int
	err := search.Logs(l.Context(), t, l.query, func(logs []search.Log) error {
		for _, log := range logs {
			if log.Time.Before(latest) {
				unordered++
			} else {
				latest = log.Time
			}
		}
		if found += len(logs); found == l.query.Limit { // With a limit, they all come at once.
			logs = logs[1:]
		}
		return l.printer.print(logs)
	})
	if err != nil && !errors.Is(err, records.ErrIncomplete) {
		return err
	}
	if unordered > 0 {
		note(l.Command, "%d logs came after later ones, since there were too many to sort in memory. "+
			"A shorter period puts them in order.", unordered)
	}
	if found == 0 {
		err = cmp.Or(l.printer.print(nil), err) // CSV still has its header.
	}
	return cmp.Or(err, l.flags.explain(l.Command, t, found))
}

func (l *logsCall) follow(lake string) error {
	root, err := opener(l.Command).Open(l.Context(), lake)
	if errors.Is(err, lakes.ErrNoFolder) { // A collector may be about to make it.
		root, err = lakes.OpenStore(l.Context(), lake)
	}
	if err != nil {
		return err
	}
	t, follower, err := search.Follow(l.Context(), l.flags.source(root))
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

type levelFlag records.Severity

func (l *levelFlag) Set(text string) error {
	severity, err := records.ParseSeverity(text)
	*l = min(cmp.Or(*l, levelFlag(severity)), levelFlag(severity)) // Several levels mean any of them.
	return err
}

func (*levelFlag) String() string { return "" }
func (*levelFlag) Type() string   { return "level" }

type traceIDFlag []string

func (t *traceIDFlag) Set(text string) error {
	id, err := records.ParseTraceID(text)
	*t = append(*t, id)
	return err
}

func (*traceIDFlag) String() string { return "" }
func (*traceIDFlag) Type() string   { return "id" }

package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// logFlags are those by which logs and patterns pick the same logs.
type logFlags struct {
	*searchFlags
	given search.LogQuery
}

func addLogFlags(c *cobra.Command, limit int, kept string) *logFlags {
	f := &logFlags{searchFlags: addSearchFlags(c, "logs", limit, kept)}
	c.Flags().Var((*levelFlag)(&f.given.Severity), "level",
		"the least severity: trace, debug, info, warn, error, fatal, or a number from 1 to 24")
	completeWith(c, "level", "trace", "debug", "info", "warn", "error", "fatal")
	c.Flags().StringArrayVar(&f.given.Words, "word", nil,
		"a whole `WORD` or id in the body or an attribute's value, in any letter case; if repeated, all of them")
	c.Flags().StringArrayVar(&f.given.Texts, "grep", nil,
		"plain `TEXT` in the body or an attribute's value, in any letter case; if repeated, all of them")
	c.Flags().StringArrayVar(&f.given.Patterns, "pattern", nil,
		"a `PATTERN` of the whole body, with <_> for each part that varies, as the command patterns gives it")
	c.Flags().Var((*traceIDFlag)(&f.given.TraceIDs), "trace",
		"only of this trace, given as an id or a traceparent; all times are searched unless you give --since")
	return f
}

// query has no limit.
func (f *logFlags) query() (search.LogQuery, error) {
	q, err := f.given, f.check(len(f.given.TraceIDs) > 0)
	q.Period, q.Services, q.Attributes = *f.period, f.services, match.Condition(f.attributes)
	return q, err
}

// spanFlags are those by which traces, compare and services pick the same spans.
type spanFlags struct {
	*searchFlags
	given search.TraceQuery
}

// addSpanFlags takes the words with which the usage of the flags for a span's name, status and duration begins.
func addSpanFlags(c *cobra.Command, limit int, kept, lead string) *spanFlags {
	f := &spanFlags{searchFlags: addSearchFlags(c, "traces", limit, kept)}
	c.Flags().StringArrayVar(&f.given.Names, "name", nil, lead+" of this `NAME`; may be repeated")
	c.Flags().BoolVar(&f.given.Failed, "errors", false, lead+" that failed")
	c.Flags().DurationVar(&f.given.MinDuration, "min-duration", 0, lead+" that took this long, such as 500ms")
	c.Flags().DurationVar(&f.given.MaxDuration, "max-duration", 0, lead+" that took no longer than this")
	return f
}

// query has no limit.
func (f *spanFlags) query() (search.TraceQuery, error) {
	q, err := f.given, f.check(false)
	if q.MaxDuration != 0 && q.MaxDuration < q.MinDuration {
		err = misuse("--max-duration must not be less than --min-duration")
	}
	q.Period, q.Services, q.Attributes = *f.period, f.services, match.Condition(f.attributes)
	return q, err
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

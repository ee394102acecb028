package main

import (
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

func formatFlag(c *cobra.Command) *render.Format {
	format := render.Table
	c.Flags().Var(&format, "format", "table, csv, or json with one object a line")
	completeWith(c, "format", "table", "csv", "json")
	return &format
}

func completeWith(c *cobra.Command, flag string, values ...string) {
	_ = c.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// age is a duration that may also be given in days or weeks.
type age time.Duration

func (a *age) Set(text string) error {
	d, err := settings.ParseDuration(text)
	if err != nil || d < 0 {
		return errors.New("give an age such as 90m, 2h or 7d")
	}
	*a = age(d)
	return nil
}

func (a *age) String() string { return time.Duration(*a).String() }
func (*age) Type() string     { return "age" }

// moment is a UTC date, an RFC 3339 time, or an age.
type moment time.Time

func (m *moment) Set(text string) error {
	for _, layout := range []string{time.DateOnly, time.RFC3339Nano} {
		if t, err := time.Parse(layout, text); err == nil {
			*m = moment(t)
			return nil
		}
	}
	var ago age
	if ago.Set(text) != nil {
		return errors.New("give a date (2026-01-31), a time with its zone (2026-01-31T09:00:00Z) or an age (2h, 7d)")
	}
	*m = moment(time.Now().Add(-time.Duration(ago)))
	return nil
}

func (*moment) String() string { return "" }
func (*moment) Type() string   { return "time" }

func periodFlags(c *cobra.Command) *table.Period {
	var period table.Period
	c.Flags().Var((*moment)(&period.Since), "since", "only events from this UTC date, RFC 3339 time or age on")
	c.Flags().Var((*moment)(&period.Until), "until", "only events before this one")
	return &period
}

// signalFlag is nil until it is set.
type signalFlag struct{ signal *request.Signal }

func (s *signalFlag) Set(text string) error {
	signal, err := request.ParseSignal(text)
	s.signal = &signal
	return err
}

func (*signalFlag) String() string { return "" }
func (*signalFlag) Type() string   { return "signal" }

func (s *signalFlag) addTo(c *cobra.Command) {
	c.Flags().Var(s, "signal", "logs, metrics or traces, for protobuf whose signal cannot be told")
	completeWith(c, "signal", "logs", "metrics", "traces")
}

func expandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return home + path[1:]
	}
	return path
}

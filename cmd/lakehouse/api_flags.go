package main

import (
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// apiFlags are those of the query APIs, which serve and mcp share: the tables to read, and the limits of a query.
type apiFlags struct{ serve.Config }

func addAPIFlags(c *cobra.Command) *apiFlags {
	const week = 7 * 24 * time.Hour
	f := &apiFlags{serve.Config{
		Cache: cacheFlags(c), Limits: records.DefaultLimits, Lookback: week, LatencyOffset: serve.DefaultLatencyOffset,
	}}
	flags := c.Flags()
	for _, signal := range request.Signals {
		name := signal.String()
		flags.StringArrayVar(&f.Tables[signal], name+"-table", []string{name},
			"the table of "+name+"; may be repeated, to read several as one")
	}
	flags.DurationVar(&f.Limits.Time, "timeout", f.Limits.Time, "the most time for a query, its wait included")
	flags.Int64Var(&f.Limits.Rows, "max-rows", f.Limits.Rows, "the most rows that a query reads")
	flags.IntVar(&f.Limits.Samples, "max-samples", f.Limits.Samples, "the most samples that a query computes at once")
	flags.Var((*settings.Size)(&f.Limits.Memory), "max-memory", "the most memory for a query's data and its answer")
	flags.IntVar(&f.Concurrent, "max-concurrent", 4, "how many queries run at once; the others wait")
	flags.Var((*age)(&f.Lookback), "lookback",
		"how far back to look for names of services, metrics and labels, when a request gives no time")
	flags.Var((*age)(&f.LatencyOffset), "latency-offset",
		"how long records take to reach the lake; metric queries stop that far before now")
	flags.StringArrayVar(&f.ResourceLabels, "resource-label", nil,
		"a further attribute of resources that is a label in PromQL; may be repeated")
	return f
}

func (f *apiFlags) checkLimits() error {
	if min(int64(f.Limits.Time), f.Limits.Rows, int64(f.Limits.Samples), f.Limits.Memory, int64(f.Concurrent)) <= 0 {
		return misuse("--timeout and each --max flag must be above zero")
	}
	return nil
}

// open gives the Config its lake and its log.
func (f *apiFlags) open(c *cobra.Command, lake string) (err error) {
	if f.Root, err = opener(c).Open(c.Context(), lake); err != nil {
		return err
	}
	f.Lake, f.Log = strings.TrimSuffix(f.Root.URL(""), "/"), slog.New(slog.NewTextHandler(c.ErrOrStderr(), nil))
	return nil
}

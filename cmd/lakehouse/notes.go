package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/cli/lakes"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/service/preview"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// note writes a line for people to standard error.
func note(c *cobra.Command, format string, arguments ...any) {
	fmt.Fprintln(c.ErrOrStderr(), render.SafeLines(fmt.Sprintf(format, arguments...)))
}

// noteProblems names each problem once.
func noteProblems(c *cobra.Command) func(table string, p rows.Problem) {
	return preview.EachProblemOnce(func(text string) { note(c, "%s", text) })
}

// unlessStopped puts plain words in the place of the error of a command that was interrupted, and can be resumed.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return errors.New("stopped before the end; run the same command again to finish")
	}
	return err
}

// opener says so if a lake has no tables.
func opener(c *cobra.Command) lakes.Opener {
	return lakes.Opener{NoTables: func(url string) {
		note(c, "There is no lake at %s, or it has no commits yet.", render.Safe(url))
	}}
}

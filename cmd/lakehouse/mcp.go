package main

import (
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/cli/mcpserver"
)

func mcpCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "mcp LAKE",
		Short: "Let a coding agent read the lake, through the Model Context Protocol",
		Long: `Serve the Model Context Protocol on standard input and output, for an agent that starts this command.
Its tools search and sum up logs and traces, and run PromQL and SQL. They read the lake and
nothing else, change nothing, and give at most 24 KiB for each answer.`,
		Example: "  lakehouse mcp s3://bucket/otel",
		Args:    cobra.ExactArgs(1),
	}
	flags := addAPIFlags(c)
	c.RunE = func(c *cobra.Command, arguments []string) error {
		if err := flags.checkLimits(); err != nil {
			return err
		}
		if err := flags.open(c, arguments[0]); err != nil {
			return err
		}
		program, err := os.Executable()
		if err != nil {
			return err
		}
		config := mcpserver.Config{
			Serve: flags.Config, ParseTime: parseMoment, Command: append([]string{program}, os.Args[1:]...),
		}
		err = mcpserver.Serve(c.Context(), config, io.NopCloser(c.InOrStdin()), unclosed{c.OutOrStdout()})
		if c.Context().Err() != nil { // A signal is one of the ways in which a client ends it.
			return nil
		}
		return err
	}
	return c
}

func parseMoment(text string) (time.Time, error) {
	var at moment
	err := at.Set(text)
	return time.Time(at), err
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

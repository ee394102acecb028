package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/streams"
)

func secretCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "secret",
		Short:   "Print a new secret for a stream",
		Example: "  export WEB_SECRET=$(lakehouse secret)",
		Args:    cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(c.OutOrStdout(), streams.NewSecret())
			return err
		},
	}
}

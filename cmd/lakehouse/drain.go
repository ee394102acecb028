package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/otel-lakehouse/lakehouse/internal/cli/drain"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
)

func drainCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "drain --config FILE",
		Short: "Commit what a retired collector left in its journal",
		Long: `Commit what a retired collector left in its journal, with that collector's config.
When it succeeds, the journal's folder can be deleted.`,
		Example: "  lakehouse drain --config collector.yaml --journal /mnt/old-disk/journal",
		Args:    cobra.NoArgs,
	}
	var config configFlags
	format := formatFlag(c)
	config.addTo(c, "the collector's config")
	directory := c.Flags().String("journal", "", "the journal's folder, if it is no longer where the config says")
	alias := c.Flags().String("alias", "",
		"commit a copied journal as a writer of this name; entries that both copies held may be doubled")
	_ = c.MarkFlagRequired("config")
	c.RunE = func(c *cobra.Command, _ []string) error {
		lake, id, err := config.load(c.Context())
		if err != nil {
			return err
		}
		lake.Journal.Directory = cmp.Or(*directory, lake.Journal.Directory)
		encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message"})
		messages := zapcore.Lock(zapcore.AddSync(c.ErrOrStderr()))
		logger := zap.New(zapcore.NewCore(encoder, messages, zap.InfoLevel))
		tables, err := drain.Job{Settings: *lake, Exporter: id, Alias: *alias, Logger: logger}.Run(c.Context())
		if err != nil && len(tables) == 0 {
			return err
		}
		out := render.NewPrinter(c.OutOrStdout(), *format, "table", "committed", "waiting")
		for _, t := range tables {
			out.Row(t.Name, t.Committed.Records, t.Waiting.Records)
		}
		return errors.Join(err, out.Close())
	}
	return c
}

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/otel-lakehouse/lakehouse/internal/cli/lakes"
	"github.com/otel-lakehouse/lakehouse/internal/cli/mirrors"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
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
		lake.Ack, lake.Journal.Directory = "journal", cmp.Or(*directory, lake.Journal.Directory)
		options, root, err := drainOptions(c.Context(), lake, id)
		if err != nil {
			return err
		}
		encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message"})
		options.Alias = *alias
		messages := zapcore.Lock(zapcore.AddSync(c.ErrOrStderr()))
		options.Logger = zap.New(zapcore.NewCore(encoder, messages, zap.InfoLevel))
		engine, err := ingest.Start(c.Context(), options)
		if err != nil {
			return err
		}
		opening, cancel := context.WithTimeout(c.Context(), time.Minute)
		defer cancel()
		if err := engine.Check(opening); err != nil {
			return errors.Join(err, engine.Abort())
		}
		err = errors.Join(engine.Stop(c.Context()), mirrors.UpdateConfigured(c.Context(), root, lake))
		out := render.NewPrinter(c.OutOrStdout(), *format, "table", "committed", "waiting")
		for _, t := range engine.Status().Tables {
			out.Row(t.Name, t.Imported.Records, t.Waiting.Records)
			if t.Waiting.Records > 0 {
				left := fmt.Errorf("table %s is not drained; keep the journal, and run this again", t.Name)
				err = errors.Join(err, left, t.Err)
			}
		}
		return errors.Join(err, out.Close())
	}
	return c
}

func drainOptions(
	ctx context.Context, lake *settings.Lake, id component.ID,
) (none ingest.Options, _ store.Store, _ error) {
	if err := service.Check(lake); err != nil {
		return none, nil, err
	}
	kept, err := service.JournalOptions(lake, id)
	if err == nil && !journal.Exists(kept.FS, kept.Dir) {
		err = fmt.Errorf("there is no journal in %s", kept.Dir)
	}
	tables, tablesErr := service.BuildTables(lake)
	root, rootErr := lakes.OpenStore(ctx, lake.URL)
	if err := errors.Join(err, tablesErr, rootErr); err != nil {
		return none, nil, err
	}
	return service.EngineOptions(lake, tables, root, kept), root, nil
}

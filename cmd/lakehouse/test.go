package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/preview"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/otlpfile"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

func testCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "test --config FILE PAYLOAD",
		Short: "Show the rows that a payload would give, and store nothing",
		Long: "Show the rows that a payload would give, and store nothing. " +
			"PAYLOAD is any file that import reads, or - for standard input.",
		Example: "  lakehouse test --config collector.yaml sample.json --format json",
		Args:    cobra.ExactArgs(1),
	}
	var config configFlags
	var signal signalFlag
	format := formatFlag(c)
	config.addTo(c, "the collector's config (default: the default tables)")
	signal.addTo(c)
	stream := c.Flags().String("stream", "", "the project/source that it comes from (default: show every table)")
	c.RunE = func(c *cobra.Command, arguments []string) error {
		lake, _, err := config.load(c.Context())
		if err != nil {
			return err
		}
		tables, err := service.BuildTables(lake)
		if err != nil {
			return err
		}
		file, release, err := openInput(c, input{name: expandHome(arguments[0])})
		if err != nil {
			return err
		}
		defer release()
		reader, decoder := otlpfile.NewReader(file), otlpfile.Decoder{Signal: signal.signal, Name: arguments[0]}
		defer reader.Close()
		out, report := render.NewPrinter(c.OutOrStdout(), *format, "table", "row"), noteProblems(c)
		show := func(row preview.Row) bool {
			out.Row(row.Table, row.Row)
			return true
		}
		for {
			var r *request.Request
			m, err := reader.Next()
			if errors.Is(err, io.EOF) {
				return out.Close()
			}
			if err == nil {
				r, err = decoder.Decode(m)
			}
			if err == nil {
				r.Envelope = request.NewEnvelope()
				r.Stream = preview.ParseStream(*stream)
				err = preview.Rows(tables, r, report, show)
			}
			if err != nil {
				return errors.Join(fmt.Errorf("%s:%d: %w", arguments[0], m.Line, err), out.Close())
			}
		}
	}
	return c
}

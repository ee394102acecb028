package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/cli/inputs"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/preview"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

func testCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "test PAYLOAD",
		Short: "Show the rows that a payload would give, and store nothing",
		Long: "Show the rows that a payload would give, and store nothing. " +
			"PAYLOAD is any file that import reads, or - for standard input.\n" +
			"It says so if the collector's OTLP receiver would not read a request in the same way.",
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
		files, err := listFiles(c.Context(), arguments)
		if err != nil {
			return err
		}
		if len(files) > 1 {
			return misuse("%s holds %d files; name one of them", arguments[0], len(files))
		}
		test := preview.Test{Tables: tables, Stream: request.ParseStream(*stream), Report: noteProblems(c)}
		test.Decoder.Signal = signal.signal
		return showRows(c, &test, files[0], *format)
	}
	return c
}

func showRows(c *cobra.Command, test *preview.Test, in inputs.Input, format render.Format) error {
	file, release, err := in.Open(c.Context(), c.InOrStdin())
	if err != nil {
		return err
	}
	defer release()
	out := render.NewPrinter(c.OutOrStdout(), format, "table", "row")
	test.Show = func(row preview.Row) bool {
		out.Row(row.Table, row.Row)
		return true
	}
	test.Decoder.Name = in.Name
	test.Decoder.LeftOut = func(line int, what string) { note(c, "%s:%d: %s", in.Name, line, what) }
	test.OnlyImport = test.Decoder.LeftOut
	err = test.Run(c.Context(), file)
	if broken := new(preview.LineError); errors.As(err, &broken) {
		err = fmt.Errorf("%s:%d: %w", in.Name, broken.Line, broken.Cause)
	}
	if why := test.WhyNoRows(); err == nil && why != "" {
		note(c, "%s", why)
	}
	return errors.Join(err, out.Close())
}

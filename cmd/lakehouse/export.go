package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/read/query"
	"github.com/otel-lakehouse/lakehouse/internal/read/replay"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/mapping"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/otlpfile"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
)

type exportFlags struct {
	output, endpoint, protocol, where string
	match                             matchFlags
	headers                           []string
	rate                              int
	patience                          time.Duration
}

func exportCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "export LAKE TABLE (--output FILE | --endpoint URL)",
		Short: "Give a table's records back as OTLP, exactly as they were sent",
		Long: `Give a table's records back as OTLP, exactly as they were sent. The table must have
the otel schema. --attr and --grep pick the same rows as they do in delete.`,
		Example: `  lakehouse export ./lake traces --since 2h --output incident.pb
  lakehouse export ./lake logs --grep ada@example.com --output ada.jsonl
  lakehouse export ./lake logs --where 'log.severity_number >= SEVERITY_NUMBER_ERROR' \
    --endpoint https://otlp.example.com --header "Authorization=Bearer $TOKEN" --rate 5000`,
		Args: cobra.ExactArgs(2),
	}
	var f exportFlags
	period, cache := periodFlags(c), cacheFlags(c)
	c.Flags().StringVar(&f.output, "output", "",
		"a file ending in .pb or .jsonl, or - for JSON lines on standard output")
	c.Flags().StringVar(&f.endpoint, "endpoint", "", "an OTLP receiver: http://, https://, grpc:// or grpcs://")
	c.Flags().StringVar(&f.protocol, "protocol", "http", "grpc, to use it with an http:// or https:// endpoint")
	c.Flags().StringVar(&f.where, "where", "", "an OTTL condition on the records, or an SQL condition on the columns")
	f.match.addTo(c, "only the records")
	c.Flags().StringArrayVar(&f.headers, "header", nil, "Name=value to send with each request; may be repeated")
	c.Flags().IntVar(&f.rate, "rate", 0, "the most records to send each second")
	c.Flags().DurationVar(&f.patience, "retry-for", time.Minute, "how long to try a request again")
	c.MarkFlagsOneRequired("output", "endpoint")
	c.MarkFlagsMutuallyExclusive("output", "endpoint")
	c.RunE = func(c *cobra.Command, arguments []string) error {
		condition, err := f.match.condition()
		if err != nil {
			return err
		}
		// An export makes much garbage. Collecting it sooner saves a fifth of its memory for a tenth more CPU.
		if os.Getenv("GOGC") == "" {
			defer debug.SetGCPercent(debug.SetGCPercent(50))
		}
		lake, names := arguments[0], arguments[1:]
		return opener(c).EachSnapshot(c.Context(), lake, names, func(root store.Store, t *table.Snapshot) error {
			tell, finish := progress(c, "exporting")
			defer finish()
			export := &replay.Export{
				Table: t, Period: *period, Match: condition, Batch: f.rate, Cache: cache, Progress: tell,
			}
			if err := f.filter(c.Context(), export, root); err != nil {
				return err
			}
			deliver := f.toFile
			if f.endpoint != "" {
				deliver = f.toEndpoint
			}
			sent, err := deliver(c, export)
			finish()
			if err == nil || f.endpoint != "" && sent > 0 {
				note(c, "%s exported.", english.Plural(int(sent), "record", ""))
			}
			return err
		})
	}
	return c
}

// filter takes --where as OTTL if it is that for any signal, and else as SQL.
func (f *exportFlags) filter(ctx context.Context, export *replay.Export, root store.Store) error {
	export.Where = map[request.Signal]mapping.Condition{}
	var notOTTL error
	for _, signal := range request.Signals {
		if f.where == "" || !restore.MayHold(export.Table.Schema, signal) {
			continue
		}
		condition, err := mapping.ParseCondition(f.where, signal)
		if err != nil {
			notOTTL = err
			continue
		}
		export.Where[signal] = condition
	}
	if notOTTL == nil || len(export.Where) > 0 {
		export.Filter = replay.FilterOf(f.where, export.Table.Schema)
		return nil
	}
	session, err := query.Open(ctx, root, query.Options{Period: export.Period, Cache: export.Cache})
	if err != nil {
		return err
	}
	defer session.Close()
	export.Rows, err = session.Matching(ctx, export.Table, f.where)
	if errors.As(err, new(query.Mistake)) {
		return fmt.Errorf("--where works neither as OTTL nor as SQL\n  OTTL: %w\n  SQL: %w", notOTTL, err)
	}
	return err
}

func (f *exportFlags) toFile(c *cobra.Command, export *replay.Export) (sent int64, _ error) {
	write := otlpfile.WriteLine
	switch ending := strings.ToLower(filepath.Ext(f.output)); {
	case ending == ".pb" || ending == ".binpb":
		write = otlpfile.WriteFramed
	case ending != ".jsonl" && ending != ".json" && f.output != "-":
		return 0, misuse("--output must end in .pb or .jsonl")
	}
	fill := func(to io.Writer) (err error) {
		buffered := bufio.NewWriter(to)
		export.Send = func(_ context.Context, r *request.Request) error { return write(buffered, r) }
		sent, err = export.Run(c.Context())
		return errors.Join(err, buffered.Flush())
	}
	if f.output == "-" {
		err := fill(c.OutOrStdout())
		return sent, err
	}
	// The file gets its name only when it is whole.
	target := expandHome(f.output)
	file, err := os.Create(target + ".partial")
	if err != nil {
		return 0, err
	}
	if err := errors.Join(fill(file), file.Close()); err != nil {
		return 0, errors.Join(err, os.Remove(file.Name()))
	}
	return sent, os.Rename(file.Name(), target)
}

func (f *exportFlags) toEndpoint(c *cobra.Command, export *replay.Export) (int64, error) {
	protocol := strings.TrimSuffix(strings.ToLower(f.protocol), "/protobuf")
	if protocol != "http" && protocol != "grpc" {
		return 0, misuse("--protocol must be http or grpc")
	}
	endpoint, err := replay.NewEndpoint(f.endpoint, protocol == "grpc", f.rate)
	if err != nil {
		return 0, usageError{err}
	}
	defer endpoint.Close()
	endpoint.Headers, endpoint.Patience = map[string]string{}, f.patience
	for _, header := range f.headers {
		at := strings.IndexAny(header, "=:")
		if at <= 0 {
			return 0, misuse("--header must be Name=value")
		}
		endpoint.Headers[strings.TrimSpace(header[:at])] = strings.TrimSpace(header[at+1:])
	}
	export.Send = endpoint.Send
	sent, err := export.Run(c.Context())
	if endpoint.Rejected > 0 {
		err = errors.Join(err, fmt.Errorf("the receiver rejected %d of the records", endpoint.Rejected))
	}
	return sent, err
}

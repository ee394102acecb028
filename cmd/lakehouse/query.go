package main

import (
	"context"
	"fmt"
	"io"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/read/query"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/connect"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

func queryCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "query LAKE [SQL]",
		Short: "Run DuckDB SQL over the lake's tables",
		Long: `Run DuckDB SQL over the lake's tables. Each is a view of exactly its live files;
an archived table is also archive.<name>. Only the files, row groups and columns
that the statement needs are fetched. Without SQL, it opens a prompt, or reads the
statement from standard input.`,
		Example: `  lakehouse query ./lake "select otel_service_name, count(*) from logs group by 1"
  lakehouse query s3://bucket/otel --since 2h "select * from traces where otel_status_code = 'Error'"
  lakehouse query ./lake --attach orders=s3://shop/orders.parquet "from orders join logs on trace_id = otel_trace_id"
  lakehouse query ./lake --attach 'orders=orders.csv?dateformat=%m/%d/%Y&thousands=,' "from orders"`,
		Args: cobra.RangeArgs(1, 2),
	}
	con := &console{command: c, format: formatFlag(c)}
	period, options := periodFlags(c), query.Options{Cache: cacheFlags(c)}
	options.Progress = func(done, total int64) { con.progress(done, total) }
	options.Unfiltered = func() {
		note(c, "This statement's filters cannot skip files, so whole tables are read. --since and --until can.")
	}
	options.Lacking = con.lacks.add
	c.Flags().Var((*moment)(&options.AsOf), "as-of", "read the tables as they were at this time")
	c.Flags().Var((*settings.Size)(&options.Memory), "memory",
		"how much a sort, join or grouping may hold before it spills to the disk")
	c.Flags().Lookup("memory").DefValue = "80% of the machine's"
	c.Flags().BoolVar(&con.vertical, "vertical", false, "print a table with each value whole, on a line of its own")
	attachments := c.Flags().StringArray("attach", nil,
		"NAME=URL of a Delta table, or of Parquet or CSV files, in any store; "+
			"options of DuckDB's read_csv follow a ?; may be repeated")
	c.RunE = func(c *cobra.Command, arguments []string) error {
		root, err := opener(c).Open(c.Context(), arguments[0])
		if err != nil {
			return err
		}
		options.Period = *period
		con.session, err = query.Open(c.Context(), root, options)
		if err != nil {
			return err
		}
		defer con.session.Close()
		// If SIGPIPE ended the program, the session's temporary files would stay.
		signal.Ignore(syscall.SIGPIPE)
		if err := attach(c.Context(), con.session, *attachments); err != nil {
			return err
		}
		if len(arguments) == 2 {
			return con.Answer(c.Context(), arguments[1])
		}
		if terminalWidth(c.InOrStdin()) > 0 {
			return con.prompt()
		}
		statement, err := io.ReadAll(c.InOrStdin())
		if err != nil || strings.TrimSpace(string(statement)) == "" {
			return misuse("give the SQL as an argument, or on standard input")
		}
		return con.Answer(c.Context(), strings.TrimPrefix(string(statement), "\uFEFF"))
	}
	return c
}

func attach(ctx context.Context, session *query.Session, attachments []string) error {
	var stores connect.Cache // They stay open until the program ends.
	for _, attachment := range attachments {
		name, url, hasName := strings.Cut(attachment, "=")
		name = strings.TrimSpace(name)
		if !hasName || name == "" || strings.ContainsAny(name, `/\:`) {
			return misuse("--attach must be NAME=URL, such as orders=s3://shop/orders.parquet")
		}
		url, options, err := session.CutCSVOptions(ctx, url)
		if err != nil {
			return misuse("--attach %s: %w", name, err)
		}
		location, err := store.Parse(url)
		if err != nil {
			return misuse("--attach %s: %w", name, err)
		}
		if err := session.Attach(ctx, name, location, options, stores.OpenLocation); err != nil {
			return fmt.Errorf("--attach %s: %w", name, err)
		}
	}
	return nil
}

package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/read/query"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
)

func cacheFlags(c *cobra.Command) *query.Cache {
	cache := &query.Cache{Limit: 5 << 30}
	c.Flags().StringVar(&cache.Dir, "cache-dir", "",
		"where files of a bucket are kept (default: lakehouse in the user's cache folder)")
	c.Flags().Var((*settings.Size)(&cache.Limit), "cache-size", "the most that the cache holds")
	c.PreRun = func(*cobra.Command, []string) {
		if cache.Dir == "" {
			home, err := os.UserCacheDir()
			if err != nil {
				home = os.TempDir()
			}
			cache.Dir = filepath.Join(home, "lakehouse")
		}
		cache.Dir, _ = filepath.Abs(expandHome(cache.Dir))
	}
	return cache
}

func queryCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "query LAKE [SQL]",
		Short: "Run DuckDB SQL over the lake's tables",
		Long: `Run DuckDB SQL over the lake's tables. Each is a view of exactly its live files;
an archived table is also archive.<name>. Without SQL, it opens a prompt, or reads
the statement from standard input.`,
		Example: `  lakehouse query ./lake "select otel_service_name, count(*) from logs group by 1"
  lakehouse query s3://bucket/otel --since 2h "select * from traces where otel_status_code = 'Error'"`,
		Args: cobra.RangeArgs(1, 2),
	}
	format, period, options := formatFlag(c), periodFlags(c), query.Options{Cache: cacheFlags(c)}
	c.Flags().Var((*moment)(&options.AsOf), "as-of", "read the tables as they were at this time")
	c.RunE = func(c *cobra.Command, arguments []string) error {
		root, err := openLake(c.Context(), arguments[0])
		if err != nil {
			return err
		}
		options.Period = *period
		session, err := query.Open(c.Context(), root, options)
		if err != nil {
			return err
		}
		defer session.Close()
		answer := func(ctx context.Context, statement string) error {
			tell, finish := progress(c, "fetching")
			defer finish()
			options.Cache.Progress = tell
			var printer *render.Printer
			err := session.Run(ctx, statement, func(columns []string) func(...any) {
				finish()
				printer = render.NewPrinter(c.OutOrStdout(), *format, columns...)
				return printer.Row
			})
			if printer != nil {
				return errors.Join(err, printer.Close())
			}
			if err != nil && strings.Contains(err.Error(), "Table with name") {
				return errors.Join(err, errors.New(describeTables(session)))
			}
			return err
		}
		if len(arguments) == 2 {
			return answer(c.Context(), arguments[1])
		}
		if terminalWidth(c.InOrStdin()) > 0 {
			note(c, "%s\nEnd a statement with ; and leave with Ctrl-D.", describeTables(session))
			return prompt(c, answer)
		}
		statement, err := io.ReadAll(c.InOrStdin())
		if err != nil || strings.TrimSpace(string(statement)) == "" {
			return misuse("give the SQL as an argument, or on standard input")
		}
		return answer(c.Context(), strings.TrimPrefix(string(statement), "\uFEFF"))
	}
	return c
}

func describeTables(session *query.Session) string {
	var names []string
	for _, ref := range session.Tables {
		names = append(names, ref.Name)
	}
	if len(names) == 0 {
		return "The lake has no tables yet. A table appears with its first commit."
	}
	return "Tables: " + strings.Join(names, ", ")
}

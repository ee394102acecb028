package mcpserver

import (
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/otel-lakehouse/lakehouse/internal/read/ddl"
	"github.com/otel-lakehouse/lakehouse/internal/read/query"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

const (
	mostRows  = 200
	sqlMemory = 1 << 30
)

func (l *lake) addSQLTools(to *mcp.Server) {
	addTool(to, "tables", "List the lake's tables, or the columns of one.", "Ask query to DESCRIBE some.", l.tables)
	addTool(to, "query", `Run one query in DuckDB's SQL over the lake's tables. It can read no file, and change nothing.
Ask tables for the columns. In the usual schema:
filter on otel_timestamp, so that it reads little. An attribute is otel_attributes['key'], as text.
has_word(otel_body, 'word') is far quicker than LIKE.`,
		"Aggregate, add a condition or a LIMIT, or select fewer columns.", l.query)
}

type statement struct {
	SQL string `json:"sql"`
}

func (l *lake) query(ctx context.Context, given statement, a *answer) error {
	limits := l.Serve.Limits
	ctx, cancel := context.WithTimeoutCause(ctx, limits.Time, limits.TooSlow())
	defer cancel()
	select {
	case l.sqlTurn <- struct{}{}:
		defer func() { <-l.sqlTurn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return l.askWorker(ctx, given, a)
}

func runStatement(ctx context.Context, config serve.Config, given statement, a *answer) error {
	options := query.Options{Cache: config.Cache, Memory: sqlMemory, MostRows: mostRows + 1}
	session, err := query.Open(ctx, config.Root, options)
	if err != nil {
		return err
	}
	defer session.Close()
	err = session.Run(ctx, given.SQL, func(columns []string) func(...any) error {
		return func(values ...any) error {
			if a.HasMore = a.Count == mostRows; a.HasMore {
				return errFull
			}
			return a.add(columns, values...)
		}
	})
	if a.HasMore {
		return nil
	}
	return err
}

type oneTable struct {
	Table string `json:"table,omitempty" jsonschema:"the table whose columns to list"`
}

func (l *lake) tables(ctx context.Context, given oneTable, a *answer) error {
	if given.Table == "" {
		refs, err := laketable.List(ctx, l.Serve.Root)
		return cmp.Or(err, addEach(a, refs, "table", func(ref table.Ref) []any { return []any{ref.Name} }))
	}
	t, err := records.Source{Root: l.Serve.Root, Name: given.Table}.Open(ctx)
	if err != nil {
		return err
	}
	return addEach(a, t.Schema.Fields(), "column type", func(column arrow.Field) []any {
		return []any{column.Name, ddl.DuckDB.Type(column.Type)}
	})
}

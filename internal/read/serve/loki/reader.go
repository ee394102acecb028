package loki

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
)

const (
	serviceColumn  = "otel_service_name"
	bodyColumn     = "otel_body"
	severityColumn = "otel_severity_number" // It is null in the rows of other signals.
)

// reader turns rows into entries, and tries a query on each. It makes the cheap tests first.
type reader struct {
	query  *api.Query
	logs   *logql.Logs
	period table.Period
	// streamsOnly leaves out the line and the metadata, which need then not be fetched.
	streamsOnly bool
	// backward reads each batch from its end.
	backward bool
	// skips, if set, rules a time out before the row is looked at.
	skips func(time.Time) bool
	// visit receives each entry that is kept. Its texts last only for the call.
	visit func(search.Place, *logql.Entry) error

	rebuilder       *restore.Rebuilder
	services, lines vector.Memo[bool]
	labeller        labeller
}

// scan returns what to read, and the function that must be given its batches.
func (r *reader) scan(ctx context.Context) (scan scanner.Scan, _ search.PlacedVisit, err error) {
	r.rebuilder = restore.NewRebuilder()
	columns, timesOf := r.query.Table.Times()
	columns = slices.Concat(columns, restore.LevelColumns, []string{serviceColumn, severityColumn})
	if !r.streamsOnly {
		columns = slices.Concat(columns, fieldColumns(), []string{bodyColumn})
	}
	scan = scanner.Scan{Columns: table.Only(r.query.Table.Schema, columns...), Period: r.period, Where: r.where()}
	scan.Period.Since = r.period.Since.Truncate(time.Microsecond) // as the scan has its times
	scan.Files, err = r.query.Files(scan.Period)
	visit := func(batch arrow.RecordBatch, live []int32, start search.Place) error {
		timeOf := timesOf(batch)
		return r.read(ctx, batch, live, func(row int32) search.Place { return start.Of(row, timeOf(int(row))) })
	}
	return scan, visit, err
}

// readAll visits the entries in no order.
func (r *reader) readAll(ctx context.Context) error {
	scan, visit, err := r.scan(ctx)
	if err != nil {
		return err
	}
	return r.query.Table.EachBatch(ctx, scan, func(batch arrow.RecordBatch, live []int32) error {
		return visit(batch, live, search.Place{})
	})
}

// where skips the files and row groups of other services.
func (r *reader) where() (where expr.Expr) {
	for _, m := range r.logs.Selector {
		if m.Name == serviceLabel && m.Type == labels.MatchEqual {
			// A resource may also get the label from an attribute of a like name, or by default.
			isUnnamed := expr.Or(expr.IsNull(serviceColumn), expr.Compare(serviceColumn, expr.Equal, ""))
			where = expr.And(where, expr.Or(expr.Compare(serviceColumn, expr.Equal, m.Value), isUnnamed))
		}
	}
	return where
}

// mayBeSelected reports whether the selector can fit a resource with this service.name.
func (r *reader) mayBeSelected(service string) bool {
	isAgainst := func(m *labels.Matcher) bool { return m.Name == serviceLabel && !m.Matches(service) }
	return service == "" || !slices.ContainsFunc(r.logs.Selector, isAgainst)
}

func (r *reader) read(
	ctx context.Context, batch arrow.RecordBatch, live []int32, placeOf func(int32) search.Place,
) error {
	r.rebuilder.Take() // This empties its caches.
	r.rebuilder.Use(batch)
	r.labeller.use(batch)
	mayBeKept, bodies := r.quickTest(batch), vector.Named(batch, bodyColumn)
	if r.backward {
		slices.Reverse(live)
	}
	var entry logql.Entry
	for i, number := range live {
		if i%256 == 0 && ctx.Err() != nil { // One pattern on long lines can make a batch slow.
			return ctx.Err()
		}
		row, at := int(number), placeOf(number)
		if !r.wants(at.Time) || !mayBeKept(row) {
			continue
		}
		levels, err := r.rebuilder.Levels(request.Logs, row)
		if err != nil {
			return fmt.Errorf("a log of table %s cannot be read: %w", r.query.Table.Name, err)
		}
		stream := r.labeller.streamOf(levels.Resource)
		if !r.logs.Selects(stream) {
			continue
		}
		entry.Reset(vector.Text(bodies, row), stream)
		if !r.streamsOnly {
			r.labeller.addMetadata(&entry, levels, row)
		}
		if !r.logs.Process(&entry) {
			continue
		}
		if err := r.visit(at, &entry); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) wants(t time.Time) bool {
	return !t.Before(r.period.Since) && t.Before(r.period.Until) && (r.skips == nil || !r.skips(t))
}

// quickTest goes by a row's service and line alone.
func (r *reader) quickTest(batch arrow.RecordBatch) func(row int) bool {
	services, bodies := vector.Named(batch, serviceColumn), vector.Named(batch, bodyColumn)
	severities := vector.Named(batch, severityColumn)
	fitsService, keepsLine := r.services.Over(services, r.mayBeSelected), r.lines.Over(bodies, r.logs.KeepsLine)
	keepsEmptyLine := r.logs.KeepsLine("")
	return func(row int) bool {
		if severities.IsNull(row) || services.IsValid(row) && !fitsService(row) {
			return false
		}
		if bodies == nil || bodies.IsNull(row) {
			return keepsEmptyLine
		}
		return keepsLine(row)
	}
}

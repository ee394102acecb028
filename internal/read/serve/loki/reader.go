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
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
)

const (
	serviceColumn  = "otel_service_name"
	bodyColumn     = "otel_body"
	severityColumn = "otel_severity_number"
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
	visit func(records.Place, *logql.Entry) error

	rebuilder *restore.Rebuilder
	labeller  labeller
}

// scan returns what to read, and the function that must be given its batches.
func (r *reader) scan(ctx context.Context) (scan scanner.Scan, _ records.PlacedVisit, err error) {
	r.rebuilder = restore.NewRebuilder()
	t, times, wanted := r.query.Table, r.query.Table.Times(), r.condition()
	columns := slices.Concat(times.Columns, restore.LevelColumns)
	if !r.streamsOnly {
		columns = slices.Concat(columns, fieldColumns(), []string{bodyColumn})
	}
	scan = t.Deferred(scanner.Scan{Columns: t.Only(columns), Period: r.period, Where: wanted})
	scan.Period.Since = r.period.Since.Truncate(time.Microsecond) // as the scan has its times
	scan.Files, err = r.query.Files(scan.Period)
	visit := func(batch arrow.RecordBatch, live []int32, start records.Place) error {
		timeOf := times.Over(batch)
		placeOf := func(row int32) records.Place { return start.Of(row, timeOf(int(row))) }
		return r.read(ctx, batch, live, placeOf, expr.Over(wanted, batch))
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
		return visit(batch, live, records.Place{})
	})
}

// condition is the part of the query that a row's own columns decide: its service, and its line.
// The rest needs its labels.
func (r *reader) condition() expr.Expr {
	parts := []expr.Expr{r.query.Table.IsOf(request.Logs)}
	// A resource with no service.name gets the label from another attribute, or by default.
	isUnnamed := expr.Or(expr.IsNull(serviceColumn), expr.Compare(serviceColumn, expr.Equal, ""))
	for _, m := range r.logs.Selector {
		switch {
		case m.Name != serviceLabel:
		case m.Type == labels.MatchEqual:
			parts = append(parts, expr.Or(expr.In(serviceColumn, m.Value), isUnnamed))
		default:
			parts = append(parts, expr.Or(expr.Text(serviceColumn, m.Matches), isUnnamed))
		}
	}
	if !r.logs.FiltersLines() {
		return expr.And(parts...)
	}
	isKept := expr.Text(bodyColumn, r.logs.KeepsLine)
	if r.logs.KeepsLine("") {
		isKept = expr.Or(isKept, expr.IsNull(bodyColumn))
	}
	return expr.And(append(parts, isKept)...)
}

func (r *reader) read(
	ctx context.Context, batch arrow.RecordBatch, live []int32, placeOf func(int32) records.Place,
	mayBeKept expr.RowTest,
) error {
	r.rebuilder.Take() // This empties its caches.
	r.rebuilder.Use(batch)
	r.labeller.use(batch)
	bodies := vector.Named(batch, bodyColumn)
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

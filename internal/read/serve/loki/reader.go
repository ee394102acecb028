package loki

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
)

const (
	serviceColumn    = "otel_service_name"
	bodyColumn       = "otel_body"
	severityColumn   = "otel_severity_number"
	attributesColumn = "otel_attributes"
)

// reader turns rows into entries, and tries a query on them.
type reader struct {
	query  *api.Query
	logs   *logql.Logs
	period table.Period

	rebuilder        *restore.Rebuilder
	labeller         labeller
	bodies, services arrow.Array
	// hasLevels is false for a batch without attributes. Its entries have only their service and their fields.
	hasLevels bool
	entry     logql.Entry
	// times is set if the stages need them, and timeOf then reads those of the batch.
	times  records.Field[time.Time]
	timeOf func(row int) time.Time
}

func newReader(q *api.Query, logs *logql.Logs, period table.Period) *reader {
	r := &reader{query: q, logs: logs, period: period, rebuilder: restore.NewRebuilder()}
	if logs.Needs().Time {
		r.times = q.Table.Times()
	}
	return r
}

// entryColumns are all those that an entry is made of.
func entryColumns() []string {
	return slices.Concat(restore.LevelColumns, fieldColumns(), []string{bodyColumn})
}

// scanPeriod is the period as a scan has its times, in whole microseconds.
func (r *reader) scanPeriod() table.Period {
	return table.Period{Since: r.period.Since.Truncate(time.Microsecond), Until: r.period.Until}
}

// parts returns one for each file that may have logs of the period.
func (r *reader) parts() ([]records.Part, error) {
	return r.query.Table.OldestParts(r.scanPeriod()), r.query.CheckReadable(r.scanPeriod())
}

func (r *reader) isDuring(t time.Time) bool {
	return !t.Before(r.period.Since) && t.Before(r.period.Until)
}

// use moves on to a batch.
func (r *reader) use(batch arrow.RecordBatch, hasLevels bool) {
	r.rebuilder.Take() // This empties its caches.
	r.rebuilder.Use(batch)
	r.labeller.use(batch)
	r.bodies, r.services = vector.Named(batch, bodyColumn), vector.Named(batch, serviceColumn)
	r.hasLevels = hasLevels || r.services == nil
	if r.times.Over != nil {
		r.timeOf = r.times.Over(batch)
	}
}

func (r *reader) levelsAt(row int) (restore.Levels, error) {
	if !r.hasLevels {
		service := restore.Attribute{Key: records.ServiceKey, Text: vector.Text(r.services, row)}
		return restore.Levels{Resource: []restore.Attribute{service}}, nil
	}
	levels, err := r.rebuilder.Levels(request.Logs, row)
	if err != nil {
		err = fmt.Errorf("a log of table %s cannot be read: %w", r.query.Table.Name, err)
	}
	return levels, err
}

// entryAt returns nil for a row that the query does not keep. The entry and its texts last until the next call.
func (r *reader) entryAt(ctx context.Context, row int) (*logql.Entry, error) {
	if err := ctx.Err(); err != nil { // Parsing long lines can make a batch slow.
		return nil, err
	}
	levels, err := r.levelsAt(row)
	if err != nil {
		return nil, err
	}
	stream := r.labeller.streamOf(levels.Resource)
	if !r.logs.Selects(stream) {
		return nil, nil
	}
	r.entry.Reset(vector.Text(r.bodies, row), stream)
	r.labeller.addMetadata(&r.entry, levels, row)
	if r.timeOf != nil {
		r.entry.Time = r.timeOf(row)
	}
	if !r.logs.Process(&r.entry) {
		return nil, nil
	}
	return &r.entry, nil
}

package rows

import (
	"errors"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Problem is something that kept a value or a whole record out of a table, or that will.
type Problem struct {
	Kind    string // one of the constants below
	Subject string // the column, condition or instrument
	Cause   error
}

// The kinds of Problem.
const (
	NoColumns       = "unsupported_instrument"
	NotConvertible  = "not_convertible"
	TemplateFailed  = "template_failed"
	ConditionFailed = "condition_failed"
	WrongTime       = "wrong_time"
	Expired         = "expired"
)

var (
	errWrongTime = errors.New("a record's time is before 2000 or over a day ahead, so it is dated by when it was " +
		"observed or accepted; check the sender's clock, and that it sends nanoseconds")
	errExpired = errors.New("a record is already older than the table's retention, so upkeep will soon drop it")
)

// Row is the record being converted, with what its columns share.
type Row struct {
	request.Record
	Report func(Problem)

	text     formatter
	merged   merger
	promoted lookups
	restore  restoreState
	series   seriesHasher
}

// Converter appends requests to one table's rows. It is not safe for concurrent use.
type Converter struct {
	// Picks, if set, is asked about each record that the table takes, and leaves it out by returning false.
	// It may be asked twice about one that it picks.
	Picks func(*request.Record) bool
	// Where is at first the layout's.
	Where func(*Row) bool
	// Rejected, if set, is told of each record that Where leaves out.
	Rejected func(*Row)

	layout    *Layout
	hasSeries bool
	builder   *vector.Builder
	plans     map[request.Signal]*plan
	row       Row
	first     [request.RecordLevel]int // the row at which each outer level was last filled
	plan      *plan
	begun     bool // the present request has a row, so first is valid
}

const instruments = pmetric.MetricTypeSummary + 1

// plan holds a signal's fills by instrument and level.
type plan [instruments][request.RecordLevel + 1][]step

type step struct {
	fill   Fill
	column *vector.Column
}

// NewConverter returns an empty converter. It calls report for each problem.
func NewConverter(layout *Layout, report func(Problem)) *Converter {
	c := &Converter{layout: layout, builder: vector.NewBuilder(layout.Schema), plans: map[request.Signal]*plan{}}
	c.Where, c.row.Report = layout.Where, report
	c.row.text.builder, c.hasSeries = c.builder, role.Has(layout.Schema, role.Series)
	for signal, columns := range layout.columns {
		p := &plan{}
		for _, column := range columns {
			s := step{column.Fill, c.builder.Column(layout.Schema.FieldIndices(column.Name)[0])}
			for instrument := range instruments {
				if (signal == request.Metrics) == (instrument != pmetric.MetricTypeEmpty) &&
					(column.Only == pmetric.MetricTypeEmpty || column.Only == instrument) {
					p[instrument][column.Per] = append(p[instrument][column.Per], s)
				}
			}
			if column.Attribute != "" {
				c.row.promoted.want(signal, column.Attribute, column.Type)
			}
			if column.Type == vector.StringMap {
				c.row.merged.column = s.column
			}
		}
		c.plans[signal] = p
	}
	return c
}

// Append converts a request's records, leaving out the first skip of them. It stops
// early once the rows take limit bytes, since a small request can make large rows.
// It returns the value of skip for the next call, and whether the request is finished.
func (c *Converter) Append(r *request.Request, skip, limit int) (next int, done bool) {
	return c.AppendUntil(r, skip, limit, time.Time{})
}

// clockEvery is how many records are converted between looks at the clock.
const clockEvery = 32

// AppendUntil is Append that also stops soon after a deadline, unless that is zero.
func (c *Converter) AppendUntil(r *request.Request, skip, limit int, deadline time.Time) (next int, done bool) {
	c.plan = c.plans[r.Signal]
	if c.plan == nil {
		return 0, true
	}
	row := &c.row
	var filled pmetric.MetricType // the instrument whose outer columns are open
	done = row.Walk(r, func() bool {
		if next > skip && next%clockEvery == 0 && !deadline.IsZero() && time.Until(deadline) <= 0 {
			return false
		}
		if next >= skip && c.takes(row) {
			before := c.builder.Size()
			if before >= limit && c.builder.Rows() > 0 {
				return false
			}
			first := !c.begun
			if row.Changed < request.RecordLevel {
				c.enter(filled)
				filled = row.Instrument
			}
			c.fill(request.RecordLevel)
			c.builder.EndRow()
			c.checkTime(row)
			if first {
				// The first row brings the values that the others share. If these alone
				// reached the limit, each row would be a batch with its own copy of them.
				limit = max(limit, 2*(c.builder.Size()-before))
			}
		}
		next++
		return true
	})
	c.repeat(filled, request.RequestLevel)
	c.begun = false
	row.Record = request.Record{}
	row.promoted.forget()
	row.restore.withHidden = nil
	return next, done
}

func (c *Converter) takes(row *Row) bool {
	if c.Where != nil && !c.Where(row) {
		if c.Rejected != nil {
			c.Rejected(row)
		}
		return false
	}
	if c.layout.lacksColumnsFor(row) {
		name := InstrumentName(row.Instrument)
		cause := fmt.Errorf("the schema has no columns for %s points; the otel schema has", name)
		row.Report(Problem{NoColumns, name, cause})
		return false
	}
	return c.Picks == nil || c.Picks(&row.Record)
}

func (c *Converter) checkTime(row *Row) {
	if row.HasWrongTime() {
		row.Report(Problem{WrongTime, DateColumn, errWrongTime})
	}
	if kept := c.layout.Retention; kept > 0 && row.EventMicros() < row.Time.UnixMicro()-kept.Microseconds() {
		row.Report(Problem{Expired, DateColumn, errExpired})
	}
}

// repeat copies the cells of the levels from outermost inwards over the rows that they enclose.
func (c *Converter) repeat(instrument pmetric.MetricType, outermost request.Level) {
	for level := outermost; c.begun && level < request.RecordLevel; level++ {
		for _, s := range c.plan[instrument][level] {
			s.column.RepeatFrom(c.first[level])
		}
	}
}

// enter finishes the outer levels that the walk has left, and fills the new ones in the current row.
func (c *Converter) enter(previous pmetric.MetricType) {
	row := &c.row
	c.repeat(previous, row.Changed)
	for level := row.Changed; level < request.RecordLevel; level++ {
		c.first[level] = c.builder.Rows()
		c.fill(level)
		row.restore.lossy[level] = row.text.lostSomething()
	}
	c.begun = true
	row.Changed = request.RecordLevel
}

func (c *Converter) fill(level request.Level) {
	row := &c.row
	row.text.reset()
	if row.merged.column != nil {
		row.merged.load(row, level)
	}
	if len(row.promoted.wanted) > 0 {
		row.promoted.load(row, level)
	}
	if c.hasSeries && row.Signal == request.Metrics {
		row.series.enter(&row.Record, level)
	}
	for _, s := range c.plan[row.Instrument][level] {
		s.fill(row, s.column)
	}
}

// Rows returns the number of rows.
func (c *Converter) Rows() int { return c.builder.Rows() }

// Size estimates the bytes that the rows take.
func (c *Converter) Size() int { return c.builder.Size() }

// Batch returns the rows. It is valid until the next Append or Reset.
func (c *Converter) Batch() arrow.RecordBatch { return c.builder.Batch() }

// Reset drops the rows, and keeps their memory for the next ones.
func (c *Converter) Reset() { c.builder.Reset() }

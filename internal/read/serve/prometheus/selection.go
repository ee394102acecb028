package prometheus

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// keep is what a selection collects of each series.
type keep int

const (
	onlyLabels keep = iota
	samples
	exemplars
)

// selection reads the series that fit any of some selectors.
type selection struct {
	query *api.Query
	anyOf [][]*labels.Matcher
	keep  keep
	// start and end are Unix milliseconds, and are both included.
	start, end int64
	// recent limits it to the table's last days.
	recent bool

	series   map[string]*series // by labels
	warnings []string
}

// deltaLead is how long before a selection's start its deltas begin to be added up. If they began at the
// start, the engine would take each counter for new, and would not extrapolate its first rate.
const deltaLead = time.Hour

// run returns the series in the order of their labels.
func (s *selection) run(ctx context.Context) (found []*series, _ error) {
	s.series = map[string]*series{}
	families, err := s.families(ctx)
	if err != nil || len(families) == 0 {
		return nil, err
	}
	if err := s.scan(ctx, families); err != nil {
		return nil, err
	}
	for _, one := range s.series {
		if err := s.query.Hold(one.addIdleDeltas(s.start, s.end)); err != nil {
			return nil, err
		}
		if s.keep == onlyLabels || one.finish(s.start, s.end) {
			found = append(found, one)
		}
	}
	slices.SortFunc(found, func(a, b *series) int { return labels.Compare(a.Metric, b.Metric) })
	return found, nil
}

// period runs from some time before the start.
func (s *selection) period(lead time.Duration) table.Period {
	const latest = 9e12 // OTLP's times end soon after.
	start, end := min(max(s.start, 0), latest), min(max(s.end, 0), latest)
	if s.keep == exemplars { // An exemplar comes with the next point.
		end += lookbackDelta.Milliseconds()
	}
	return table.Period{Since: time.UnixMilli(start).Add(-lead), Until: time.UnixMilli(end + 1)}
}

func (s *selection) files(period table.Period) ([]table.File, error) {
	if s.recent {
		return s.query.Recent()
	}
	return s.query.Files(period)
}

// families returns those whose rows must be read.
func (s *selection) families(ctx context.Context) ([]family, error) {
	files, err := s.files(s.period(0))
	if err != nil {
		return nil, err
	}
	families, err := familiesIn(ctx, s.query, files)
	if s.keep != exemplars && s.fitsName(targetInfo) {
		return families, err
	}
	isUnwanted := func(f family) bool { return !slices.ContainsFunc(f.seriesNames, s.fitsName) }
	return slices.DeleteFunc(families, isUnwanted), err
}

func (s *selection) scan(ctx context.Context, families []family) (err error) {
	r := newReader(ctx, s)
	columns := slices.Concat(shapeColumns, restore.LevelColumns, []string{exemplarsColumn})
	var lead time.Duration
	for _, f := range families {
		r.names[f.otlpName] = true
		columns = append(columns, s.columnsOf(f.instrument)...)
		if f.isDelta && s.keep == samples {
			lead, columns = deltaLead, append(columns, startColumn)
		}
	}
	scan := table.Scan{
		Columns: table.Only(s.query.Table.Schema, columns...), Period: s.period(lead),
		Where: search.AnyOf(nameColumn, slices.Collect(maps.Keys(r.names))),
	}
	if lead > 0 { // The delta that is under way at the end shows that its series is not idle.
		scan.Period.Until = scan.Period.Until.Add(lookbackDelta)
	}
	if scan.Files, err = s.files(scan.Period); err != nil {
		return err
	}
	return s.query.Table.EachBatch(ctx, scan, r.read)
}

// columnsOf names the columns that hold the points of an instrument.
func (s *selection) columnsOf(instrument string) (names []string) {
	if rows.InstrumentNamed(instrument) == pmetric.MetricTypeExponentialHistogram {
		names = append(names, "otel_time_unix_nano") // These points are rebuilt whole.
	}
	for _, field := range s.query.Table.Schema.Fields() {
		if strings.HasPrefix(field.Name, "otel_"+instrument+"_") {
			names = append(names, field.Name)
		}
	}
	return names
}

// fitsName reports whether some series of a name might be selected.
func (s *selection) fitsName(name string) bool {
	return slices.ContainsFunc(s.anyOf, func(selector []*labels.Matcher) bool {
		return !slices.ContainsFunc(selector, func(m *labels.Matcher) bool {
			return m.Name == model.MetricNameLabel && !m.Matches(name)
		})
	})
}

func (s *selection) fits(set labels.Labels) bool {
	return slices.ContainsFunc(s.anyOf, func(selector []*labels.Matcher) bool {
		return !slices.ContainsFunc(selector, func(m *labels.Matcher) bool { return !m.Matches(set.Get(m.Name)) })
	})
}

// seriesOf returns the series with some labels, or nil if it is not selected. It also tells the memory that it took.
func (s *selection) seriesOf(set labels.Labels) (_ *series, size int) {
	if !s.fits(set) {
		return nil, 0
	}
	var buffer [1024]byte
	key := set.Bytes(buffer[:0])
	if known := s.series[string(key)]; known != nil {
		return known, 0
	}
	const perSeries = 256
	made := &series{}
	made.Metric, s.series[string(key)] = set, made
	return made, perSeries + 2*len(key)
}

// warn tells that Prometheus would have refused some points.
func (s *selection) warn(err error) {
	const mostWarnings = 5
	warning := fmt.Sprintf("some points are left out, as Prometheus would refuse them: %.200v", err)
	if len(s.warnings) < mostWarnings && !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}

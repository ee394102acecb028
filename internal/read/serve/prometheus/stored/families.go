package stored

import (
	"context"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/metadata"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Family is a metric, under its name in the table and under Prometheus's.
// The one cannot be worked out from the other, so a query first lists the families that its files have.
type Family struct {
	otlpName, instrument string
	isDelta              bool

	Name string
	// SeriesNames are those that its series may have, such as the name with _count.
	SeriesNames []string
	Metadata    metadata.Metadata
}

const (
	nameColumn       = "otel_name"
	instrumentColumn = "otel_instrument" // It is null in the rows of other signals.
)

var temporalityColumns = []string{
	"otel_sum_aggregation_temporality", "otel_histogram_aggregation_temporality",
	"otel_exponential_histogram_aggregation_temporality",
}

var familyColumns = append(
	[]string{nameColumn, instrumentColumn, "otel_unit", "otel_description", "otel_sum_is_monotonic"},
	temporalityColumns...)

var delta = pmetric.AggregationTemporalityDelta.String()

// targetFamily describes target_info, which any metric's resource may give.
var targetFamily = Family{
	Name: targetInfo, SeriesNames: []string{targetInfo},
	Metadata: metadata.Metadata{Type: model.MetricTypeGauge, Help: targetInfoHelp},
}

// familiesIn takes what listingsOf returns.
func (c *Catalog) familiesIn(ctx context.Context, q *api.Query, listings []table.File) (families []*Family, _ error) {
	found, err := q.Distinct(ctx, listings, familyColumns...)
	for _, cells := range found {
		// The catalog keeps the families, and a query lists them for each selector and part.
		q.Release(cells.Size())
		if cells[0] == "" || cells[1] == "" { // A metric without a name is not valid.
			continue
		}
		f, isKnown := c.families.Get(cells)
		if !isKnown {
			f = new(familyOf(context.WithoutCancel(ctx), cells))
			c.families.Put(cells, f, 2*cells.Size())
		}
		families = append(families, f)
	}
	return families, err
}

// familyOf translates a made-up point of the metric. It takes the cells of familyColumns.
func familyOf(ctx context.Context, cells api.Cells) Family {
	name, instrument, unit, description, isMonotonic := cells[0], cells[1], cells[2], cells[3], cells[4] == "true"
	temporalities := cells[5:]
	f := Family{otlpName: name, instrument: instrument, isDelta: slices.Contains(temporalities, delta)}
	r := request.New(request.Metrics)
	at := r.AppendScope("", "")
	at.Instrument = rows.InstrumentNamed(f.instrument)
	at.AppendMetric(pmetric.AggregationTemporalityCumulative, isMonotonic)
	at.Metric.SetName(f.otlpName)
	at.Metric.SetUnit(unit)
	at.Metric.SetDescription(description)
	at.AppendEmpty()
	switch at.Instrument {
	case pmetric.MetricTypeHistogram:
		at.Histogram.SetSum(0)
	case pmetric.MetricTypeSummary:
		at.Summary.QuantileValues().AppendEmpty()
	}
	// A metric whose name cannot be translated has no series.
	_ = newTranslator(nil).translate(ctx, r, func(s sample) {
		f.Name, f.Metadata = s.MetricFamilyName, s.Metadata
		f.SeriesNames = append(f.SeriesNames, s.labels.Get(model.MetricNameLabel))
	})
	return f
}

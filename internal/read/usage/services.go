package usage

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// byService reads only the row groups that have several services. A sorted file has few of those.
func (m *measure) byService(ctx context.Context) error {
	t := records.Of(m.table)
	named, services := t.Only([]string{t.Column.Service}).Fields(), t.Services()
	if len(services.Columns) == 0 {
		for _, f := range m.files {
			m.tally("").add(float64(f.rows), f.bytes())
		}
		return nil
	}
	var mixed []group
	err := m.eachFooter(ctx, func(place int, footer *datafile.Reader) {
		for _, g := range m.groupsOf(place, footer, nil) {
			if service, isAlone := m.onlyService(g, footer, named); isAlone {
				m.tally(service).add(g.liveRows, g.bytes)
			} else {
				mixed = append(mixed, g)
			}
		}
	})
	if err != nil {
		return err
	}
	isOdd := func(f arrow.Field) bool { return !vector.Supports(arrow.NewSchema([]arrow.Field{f}, nil)) }
	columns := slices.DeleteFunc(m.table.FileColumns().Fields(), isOdd)
	d := serviceDivider{measure: m, services: services}
	d.format, err = datafile.NewFormat(arrow.NewSchema(columns, nil), datafile.Options{})
	if err != nil {
		return err
	}
	return m.readSample(ctx, mixed, columns, d.divide)
}

// onlyService returns the service of all of a group's rows, if its footer shows one and all of them count.
func (m *measure) onlyService(g group, footer *datafile.Reader, named []arrow.Field) (service string, isAlone bool) {
	f := m.files[g.place]
	if len(named) == 0 || f.share() < 1 || f.HasDeletions() {
		return "", false
	}
	stated := footer.Stated(g.RowGroup, named[0])
	least, greatest := stated.Bounds()
	service, isText := least.(string)
	return service, stated.Nulls == g.Rows || isText && least == greatest && stated.Nulls == 0
}

type serviceDivider struct {
	*measure
	services records.Field[string]
	format   *datafile.Format
}

// divide weighs each service by encoding its rows alone.
func (d serviceDivider) divide(g group, batch arrow.RecordBatch, live []int32, into shares) error {
	serviceOf, rowsOf := d.services.Over(batch), map[string][]int32{}
	for _, row := range live {
		service := serviceOf(int(row))
		rowsOf[service] = append(rowsOf[service], row)
	}
	weights, total := map[string]float64{}, 0.0
	for service, rows := range rowsOf {
		weight, err := d.weigh(batch, rows, len(live))
		if err != nil {
			return err
		}
		weights[service], total = weight, total+weight
	}
	bytes := g.bytes * float64(len(live)) / g.liveRows
	for service, rows := range rowsOf {
		into.add(d.tally(service), float64(len(rows)), bytes*weights[service]/total)
	}
	return nil
}

// weigh returns the size of some of a batch's rows. A row group's fixed cost, such as that of its pages' headers, is
// about the size of one row alone. The services share that, or else a small one would seem far larger than it is.
func (d serviceDivider) weigh(batch arrow.RecordBatch, rows []int32, allRows int) (float64, error) {
	if len(rows) == allRows {
		return 1, nil
	}
	size, err := encodedSize(d.format, batch, rows)
	if err != nil {
		return 0, err
	}
	fixed, err := encodedSize(d.format, batch, rows[:1])
	return max(size-fixed, 0) + fixed*float64(len(rows))/float64(allRows), err
}

package records

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// ServiceKey is the attribute of a resource that names its service.
const ServiceKey = "service.name"

// Services reads a record's service: from its own column, or in a table that has none from the attributes.
func (t Table) Services() Field[string] {
	if t.Column.Service != "" {
		return Texts(t.Column.Service)
	}
	attributes := t.Attributes()
	return Field[string]{attributes.Columns, func(batch arrow.RecordBatch) func(int) string {
		of := attributes.Over(batch)
		return func(row int) string { return of(row).Get(ServiceKey) }
	}}
}

// IsFrom holds for the records of some services, or with none for all. "" stands for having no service.
func (t Table) IsFrom(services ...string) expr.Expr {
	switch {
	case len(services) == 0:
		return nil
	case slices.Contains(services, ""):
		return t.Services().Where(among(services...))
	case t.Column.Service != "":
		return expr.In(t.Column.Service, services...)
	}
	return t.hasAttribute(among(ServiceKey), among(services...))
}

// ServiceNames returns the services that have records in a period, in order.
func (t Table) ServiceNames(ctx context.Context, period table.Period) ([]string, error) {
	services, found := t.Services(), map[string]bool{}
	scan := scanner.Scan{Files: t.Readable(period), Columns: t.Only(services.Columns), Period: period}
	err := t.EachBatch(ctx, scan, func(batch arrow.RecordBatch, live []int32) error {
		serviceOf := services.Over(batch)
		for _, row := range live {
			found[serviceOf(int(row))] = true
		}
		return nil
	})
	delete(found, "")
	return slices.Sorted(maps.Keys(found)), err
}

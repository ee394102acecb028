package search

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// Services returns the names of those that have records in a period, in order.
func (t Table) Services(ctx context.Context, period table.Period) ([]string, error) {
	reader, found := services{columns: columnsOf(t.Schema)}, map[string]bool{}
	scan := scanner.Scan{
		Files: readable(t.Within(period)), Columns: table.Only(t.Schema, reader.forService()...), Period: period,
	}
	err := t.EachBatch(ctx, scan, func(batch arrow.RecordBatch, live []int32) error {
		serviceOf := reader.over(batch)
		for _, row := range live {
			found[serviceOf(int(row))] = true
		}
		return nil
	})
	delete(found, "")
	return slices.Sorted(maps.Keys(found)), err
}

// services reads the rows' services: from their own column, or in a table that has none from the attributes.
type services struct {
	*columns
	names     texts
	attribute AttributeReader
}

const serviceKey = "service.name"

func (c *columns) forService() []string {
	if c.service == "" {
		return c.attributes
	}
	return []string{c.service}
}

func (s *services) over(batch arrow.RecordBatch) func(row int) string {
	if s.service != "" {
		return s.names.over(vector.Named(batch, s.service))
	}
	attributes := s.attribute.Over(batch, s.attributes)
	return func(row int) string { return attributes(row).Get(serviceKey) }
}

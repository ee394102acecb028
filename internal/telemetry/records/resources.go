package records

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Resources reads a number that is the same for the records of one resource, in whatever order it has its attributes.
// In a table that cannot tell a resource's attributes from the others, it goes by the service alone.
func (t Table) Resources(signal request.Signal) Field[uint64] {
	if t.Schema.HasField(rows.RestoreScopeColumn) {
		return restoredResources(signal)
	}
	isOther := func(c attribute.Column) bool { return !c.Resource || c.Own }
	columns := slices.DeleteFunc(slices.Clone(t.Column.attributes), isOther)
	services, attributes := t.Services(), visitorOf(columns)
	over := func(batch arrow.RecordBatch) func(int) uint64 {
		serviceOf, each := services.Over(batch), attributes.Over(batch)
		return func(row int) uint64 {
			sum := hashOf(ServiceKey, serviceOf(row))
			each(row, func(key, value string) { sum += hashOf(key, value) })
			return sum
		}
	}
	return Field[uint64]{slices.Concat(services.Columns, attributes.Columns), over}
}

func restoredResources(signal request.Signal) Field[uint64] {
	return Field[uint64]{restore.LevelColumns, func(batch arrow.RecordBatch) func(int) uint64 {
		rebuilder := restore.NewRebuilder()
		rebuilder.Use(batch)
		return func(row int) (sum uint64) {
			levels, _ := rebuilder.Levels(signal, row) // Rows that another engine has spoilt count as one resource.
			for _, a := range levels.Resource {
				sum += hashOf(a.Key, a.Text)
			}
			return sum
		}
	}}
}

func hashOf(key, value string) uint64 { return xxh3.HashStringSeed(value, xxh3.HashString(key)) }

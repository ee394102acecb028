package role

import (
	"maps"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

func schemaOf(types map[string]arrow.DataType) *arrow.Schema {
	var fields []arrow.Field
	for _, name := range slices.Sorted(maps.Keys(types)) {
		fields = append(fields, arrow.Field{Name: name, Type: types[name]})
	}
	return arrow.NewSchema(fields, nil)
}

func TestANameGivesARoleOnlyToAColumnOfAFittingType(t *testing.T) {
	schema := FromNames(schemaOf(map[string]arrow.DataType{
		"otel_timestamp": vector.String, "trace_id": vector.String, "otel_time_unix_nano": vector.Long,
	}))
	require.False(t, Has(schema, EventTime))
	require.Equal(t, []string{"trace_id"}, LookedUp(schema))
	require.Equal(t, []string{"otel_time_unix_nano"}, Columns(schema, RecordTime))
}

func TestATimeOfAUsersOwnIsNotTakenForTheEvents(t *testing.T) {
	schema := FromNames(schemaOf(map[string]arrow.DataType{"ts": vector.Timestamp, "otel_date": vector.Date}))
	sources := TimeSources(schema)
	require.Len(t, sources, 1)
	require.Equal(t, "otel_date", sources[0].Name)
	require.Equal(t, []string{"ts"}, SortKey(schema))
}

func TestMetricsAreSortedBySeriesAndThenByTime(t *testing.T) {
	schema := FromNames(schemaOf(map[string]arrow.DataType{
		"otel_timestamp": vector.Timestamp, "otel_service_name": vector.String,
		"otel_attributes": vector.String, "otel_name": vector.String,
	}))
	require.Equal(t, []string{"otel_name", "otel_attributes", "otel_service_name", "otel_timestamp"}, SortKey(schema))
}

func TestOfSeveralNamesForTheEventsTimeOnlyTheBestCounts(t *testing.T) {
	schema := FromNames(schemaOf(map[string]arrow.DataType{
		"day": vector.Date, "event_time": vector.Timestamp, "commit_ts": vector.String, "ingested_at": vector.Timestamp,
	}))
	require.Equal(t, []string{"event_time"}, Columns(schema, EventTime))
}

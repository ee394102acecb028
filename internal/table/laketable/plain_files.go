package laketable

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// OfFiles makes a snapshot of any Parquet files, so that they can be scanned like a table.
// It has the columns of them all, and those that folders such as country=de give.
func OfFiles(ctx context.Context, folder store.Store, objects []store.Object) (*table.Snapshot, error) {
	s := &table.Snapshot{Store: folder, Version: -1, Files: make([]table.File, len(objects))}
	schemas := make([]*arrow.Schema, len(objects))
	reads, readCtx := errgroup.WithContext(ctx)
	const footersAtOnce = 64
	reads.SetLimit(footersAtOnce)
	for i, object := range objects {
		reads.Go(func() error {
			footer, err := scanner.ReadFooter(readCtx, folder, object)
			if err != nil {
				return err
			}
			s.Files[i] = table.UnloggedFile(object)
			s.Files[i].StatsJSON = fmt.Sprintf(`{"numRecords":%d}`, footer.Rows())
			schemas[i], err = footer.Schema()
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	fields, err := columnsOfAll(s, schemas)
	s.Schema = arrow.NewSchema(append(fields, findPartitions(s, fields)...), nil)
	return s, err
}

func columnsOfAll(s *table.Snapshot, schemas []*arrow.Schema) (fields []arrow.Field, _ error) {
	for i, schema := range schemas {
		for _, field := range schema.Fields() {
			field = arrow.Field{Name: field.Name, Type: field.Type, Nullable: true}
			if t, ok := field.Type.(*arrow.TimestampType); ok { // Writers differ in the unit.
				field.Type = &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: t.TimeZone}
			}
			switch at := indexOfName(fields, field.Name); {
			case at < 0:
				fields = append(fields, field)
			case fields[at].Type.ID() == arrow.NULL:
				fields[at] = field
			case field.Type.ID() != arrow.NULL && !arrow.TypeEqual(fields[at].Type, field.Type):
				return nil, fmt.Errorf("column %s is %s in %s, but %s in the files before it",
					field.Name, field.Type, s.Store.URL(s.Files[i].Key), fields[at].Type)
			}
		}
	}
	return fields, nil
}

func indexOfName(fields []arrow.Field, name string) int {
	return slices.IndexFunc(fields, func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) })
}

// findPartitions sets Partitions to the names in the files' paths that are not columns already,
// and returns their fields.
func findPartitions(s *table.Snapshot, columns []arrow.Field) (fields []arrow.Field) {
	values := map[string][]string{}
	for _, f := range s.Files {
		for name, value := range f.PartitionValues {
			if *value != "" {
				values[name] = append(values[name], *value)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if indexOfName(columns, name) < 0 {
			s.Partitions = append(s.Partitions, name)
			fields = append(fields, arrow.Field{Name: name, Type: typeOfAll(values[name]), Nullable: true})
		}
	}
	return fields
}

// typeOfAll takes values for dates or numbers only if that loses nothing, such as a leading zero.
func typeOfAll(values []string) arrow.DataType {
	notNumber := func(text string) bool {
		n, _ := strconv.ParseInt(text, 10, 64)
		return strconv.FormatInt(n, 10) != text
	}
	switch {
	case !slices.ContainsFunc(values, func(text string) bool { return table.ParseDay(text) == table.NoDay }):
		return vector.Date
	case !slices.ContainsFunc(values, notNumber):
		return vector.Long
	}
	return vector.String
}

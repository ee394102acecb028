package usage

import (
	"context"
	"slices"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
)

// BesideTables adds up what a lake holds outside its tables' folders, such as audit logs and a local journal.
func BesideTables(ctx context.Context, root store.Store, tables []table.Ref) (size int64, _ error) {
	top, err := root.List(ctx, "", false)
	if err != nil {
		return 0, err
	}
	for _, object := range top {
		size += object.Size
		name, isFolder := strings.CutSuffix(object.Key, "/")
		if !isFolder || object.Key == hive.Root || slices.Contains(tables, table.Delta.Ref(name)) {
			continue
		}
		inside, err := root.List(ctx, object.Key, true)
		if err != nil {
			return 0, err
		}
		for _, object := range inside {
			size += object.Size
		}
	}
	return size, nil
}

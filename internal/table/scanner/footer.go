package scanner

import (
	"context"

	"github.com/otel-lakehouse/lakehouse/internal/table"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// Footer opens one of the snapshot's files, for what its footer tells.
func Footer(ctx context.Context, s *table.Snapshot, f table.File) (*datafile.Reader, error) {
	s, f = s.Locate(f)
	footer, err := ReadFooter(ctx, s.Store, f.Object())
	if err != nil {
		return nil, explain(ctx, s, f, err)
	}
	return footer, nil
}

// ReadFooter opens a Parquet file in a store. Its rows can then be read by ranges.
func ReadFooter(ctx context.Context, s store.Store, object store.Object) (*datafile.Reader, error) {
	footer, err := datafile.Open(store.RandomAccess(ctx, s, object.Key, object.Size))
	if err != nil {
		return nil, InFile(s.URL(object.Key), err)
	}
	return footer, nil
}

package scanner

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// InFile names a file in an error, unless the store or an earlier step has done so.
func InFile(url string, err error) error {
	if strings.Contains(err.Error(), url) {
		return err
	}
	return fmt.Errorf("%s: %w", url, err)
}

// explain returns why one of the snapshot's files could not be read.
func explain(ctx context.Context, s *table.Snapshot, f table.File, err error) error {
	err = InFile(s.Store.URL(f.Key), err)
	if s.ReplacesInPlace && f.Fault == nil { // A Fault has been explained already.
		return ExplainRewritten(ctx, s.Store, f.Object(), err)
	}
	return err
}

// ExplainRewritten returns why a file of an archive could not be read. A reader goes by the size that
// it has listed, so a sound file seems damaged once it has been rewritten. Only a look-up tells the two apart.
func ExplainRewritten(ctx context.Context, folder store.Store, f store.Object, fault error) error {
	if fault == nil || ctx.Err() != nil || errors.Is(fault, store.ErrNotFound) {
		return fault
	}
	err := table.CheckNotRewritten(ctx, folder, f)
	if errors.Is(err, table.ErrRewritten) {
		return err
	}
	if err != nil {
		return fmt.Errorf("%w; looking the file up failed too: %w", fault, err)
	}
	return fault
}

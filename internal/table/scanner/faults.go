package scanner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/table"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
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
		return ExplainReplaced(ctx, s.Store, f, err)
	}
	return err
}

// ExplainReplaced returns why a file of an archive could not be read. A reader goes by the size that
// it has listed, so a sound file seems damaged once it has been rewritten. Only a look-up tells the two apart.
func ExplainReplaced(ctx context.Context, folder store.Store, f table.File, fault error) error {
	if fault == nil || ctx.Err() != nil || errors.Is(fault, store.ErrNotFound) {
		return fault
	}
	err := CheckUnchanged(ctx, folder, f)
	if errors.Is(err, table.ErrOvertaken) {
		return fmt.Errorf("%s: %w", folder.URL(f.Key), table.ErrRewritten)
	}
	if err != nil {
		return fmt.Errorf("%w; looking the file up failed too: %w", fault, err)
	}
	return fault
}

// CheckUnchanged returns ErrOvertaken if a file has been replaced or deleted since it was listed.
func CheckUnchanged(ctx context.Context, folder store.Store, f table.File) error {
	now, err := folder.Stat(ctx, f.Key)
	// A look-up and a listing may round the time differently, or date the start and the end of the upload.
	// So only a clearly later time counts.
	changed := err == nil && (now.Size != f.Size || now.Modified.Sub(f.Written) > time.Second)
	if changed || errors.Is(err, store.ErrNotFound) {
		return table.ErrOvertaken
	}
	return err
}

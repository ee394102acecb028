package table

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// inFile names a file in an error, unless the store or an earlier step has done so.
func inFile(url string, err error) error {
	if strings.Contains(err.Error(), url) {
		return err
	}
	return fmt.Errorf("%s: %w", url, err)
}

// explain returns why one of the snapshot's files could not be read.
func (s *Snapshot) explain(ctx context.Context, f File, err error) error {
	err = inFile(s.Store.URL(f.Key), err)
	if s.Format == Hive && f.Fault == nil { // A Fault has been explained already.
		return explainArchiveFault(ctx, s.Store, f, err)
	}
	return err
}

// explainArchiveFault returns why a file of an archive could not be read. A reader goes by the size that
// it has listed, so a sound file seems damaged once it has been rewritten. Only a look-up tells the two apart.
func explainArchiveFault(ctx context.Context, folder store.Store, f File, fault error) error {
	if fault == nil || ctx.Err() != nil || errors.Is(fault, store.ErrNotFound) {
		return fault
	}
	err := CheckUnchanged(ctx, folder, f)
	if errors.Is(err, ErrOvertaken) {
		return fmt.Errorf("%s: %w", folder.URL(f.Key), ErrRewritten)
	}
	if err != nil {
		return fmt.Errorf("%w; looking the file up failed too: %w", fault, err)
	}
	return fault
}

// IsOutdated reports whether a file could not be read because it has gone, or been rewritten, since its snapshot.
// Reading it again is of no use, but a new snapshot may be.
func IsOutdated(err error) bool {
	return errors.Is(err, store.ErrNotFound) || errors.Is(err, ErrRewritten)
}

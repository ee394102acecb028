package mirrors

import (
	"context"
	"errors"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg"
)

// Publish begins or mends a mirror, and tells the catalog, which may be nil. If rewrite is set, it is called
// once the mirror exists, and may change the table. The status is returned even if the catalog could not be told.
func Publish(
	ctx context.Context, mirror *iceberg.Mirror, catalog *iceberg.Catalog, rewrite func() error,
) (iceberg.Status, error) {
	// Unlike the mirror's own Publish, this notices manifests that another engine's vacuum has deleted.
	if err := mirror.Tidy(ctx); err != nil {
		return iceberg.Status{}, err
	}
	status, err := mirror.Status(ctx)
	if err == nil && rewrite != nil {
		rewriteErr := rewrite()
		status, err = mirror.Publish(ctx)
		err = errors.Join(rewriteErr, err)
	}
	if err != nil || catalog == nil {
		return status, err
	}
	if err := catalog.Update(ctx, mirror); err != nil {
		return status, err
	}
	return status, catalog.Tidy(ctx, mirror)
}

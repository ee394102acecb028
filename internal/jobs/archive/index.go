package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/retry"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/hivetable"
)

// An index holds the least and greatest values of files, so a job's outdated one would bring erased values back.
// The job therefore stores it as an upload whose source is the index that it replaces. An erasure updates the indexes,
// settles the uploads, and updates them again.

var errReindexed = errors.New("another job has changed it meanwhile")

// updateIndexes is UpdateIndex for a job that may run beside an erasure.
func updateIndexes(ctx context.Context, root store.Store, folder string) error {
	return retry.Usual(3, func(err error) bool { return errors.Is(err, errReindexed) }).Do(ctx, func() error {
		return hivetable.New(&indexStore{Store: root}, table.Hive.Ref(folder)).UpdateIndex(ctx)
	})
}

// indexStore replaces an index only if it still is as it was read. UpdateIndex updates one at a time.
type indexStore struct {
	store.Store
	lastRead []byte // nil if that index was not there
}

func (s *indexStore) Read(ctx context.Context, key string, offset, length int64) (_ io.ReadCloser, err error) {
	if !strings.HasPrefix(key, table.StateFolder) {
		return s.Store.Read(ctx, key, offset, length)
	}
	s.lastRead, err = store.Get(ctx, s.Store, key) // An index is always read whole.
	if err != nil {
		return nil, err
	}
	return io.NopCloser(bytes.NewReader(s.lastRead)), nil
}

func (s *indexStore) Put(ctx context.Context, key string, content store.Content) error {
	isUnchanged := func() error {
		now, err := store.Get(ctx, s.Store, key)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if !bytes.Equal(now, s.lastRead) {
			return fmt.Errorf("%s: %w", s.URL(key), errReindexed)
		}
		return nil
	}
	return upload{to: s.Store, key: key, checkSource: isUnchanged}.send(ctx, content)
}

package iceberg

import (
	"context"
	"errors"
	"strconv"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

const hintKey = table.MirrorFolder + "version-hint.text"

// pointHint makes the hint name the newest version, for the readers that go by it alone.
// Stores cannot replace an object on a condition, so it looks again after each write.
func (m *Mirror) pointHint(ctx context.Context) error {
	hinted, err := m.readNumber(ctx, hintKey)
	if err != nil || hinted == m.head.version {
		return err
	}
	for {
		newest, err := m.newest(ctx)
		if err != nil || newest.Key == "" || versionOf(newest.Key) == hinted {
			return err
		}
		if err := m.folder.Sync(newest.Key); err != nil {
			return err
		}
		hinted = versionOf(newest.Key)
		if err := m.writeNumber(ctx, hintKey, hinted); err != nil {
			return err
		}
	}
}

// pinKey holds the version of the mirror that a catalog was last known to have.
// Its snapshot stays readable, however far the catalog falls behind.
const pinKey = table.MirrorFolder + "catalog-hint.text"

func (m *Mirror) pin(ctx context.Context) error {
	version, err := m.readNumber(ctx, pinKey)
	if err != nil || version >= m.head.version {
		return err
	}
	return m.writeNumber(ctx, pinKey, m.head.version)
}

// pinned returns nil if no catalog has the mirror.
func (m *Mirror) pinned(ctx context.Context) (*head, error) {
	version, err := m.readNumber(ctx, pinKey)
	if err != nil || version == 0 {
		return nil, err
	}
	pinned, err := m.readVersion(ctx, version)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return pinned, err
}

// readNumber returns 0 for an object that is missing or broken.
func (m *Mirror) readNumber(ctx context.Context, key string) (int64, error) {
	data, err := store.Get(ctx, m.folder, key)
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	}
	n, _ := strconv.ParseInt(string(data), 10, 64)
	return n, err
}

func (m *Mirror) writeNumber(ctx context.Context, key string, n int64) error {
	return m.folder.Put(ctx, key, store.Bytes(strconv.AppendInt(nil, n, 10)))
}

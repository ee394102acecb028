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

// These hold versions of the mirror, whose snapshots stay readable however far a catalog falls behind.
const (
	// pinKey has the one that a catalog was last known to have.
	pinKey = table.MirrorFolder + "catalog-hint.text"
	// offeredKey has the one that it was last sent, which it may have taken though its answer was lost.
	offeredKey = table.MirrorFolder + "catalog-offer.text"
)

// pin moves one of them forward.
func (m *Mirror) pin(ctx context.Context, key string, version int64) error {
	pinned, err := m.readNumber(ctx, key)
	if err != nil || pinned >= version {
		return err
	}
	return m.writeNumber(ctx, key, version)
}

func (m *Mirror) unpin(ctx context.Context) error {
	return errors.Join(m.folder.Delete(ctx, offeredKey), m.folder.Delete(ctx, pinKey))
}

// pinned returns the versions that a catalog may have.
func (m *Mirror) pinned(ctx context.Context) (heads []*head, _ error) {
	for _, key := range []string{offeredKey, pinKey} { // A version passes from the first to the second.
		version, err := m.readNumber(ctx, key)
		if err != nil {
			return nil, err
		}
		if version == 0 || len(heads) > 0 && heads[0].version == version {
			continue
		}
		pinned, err := m.readVersion(ctx, version)
		if err == nil {
			heads = append(heads, pinned)
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return heads, nil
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

package store_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

// hanging leaves its next requests without an answer.
type hanging struct {
	store.Store
	hangs int
	// sendTime is how long the body of an upload is on its way.
	sendTime time.Duration
}

func newHanging(hangs int) *hanging {
	return &hanging{Store: store.Local(vfs.NewMemory(), "/lake"), hangs: hangs}
}

func (h *hanging) wait(ctx context.Context) error {
	if h.hangs > 0 {
		h.hangs--
		<-ctx.Done()
	}
	return ctx.Err()
}

func (h *hanging) Stat(ctx context.Context, key string) (store.Object, error) {
	if err := h.wait(ctx); err != nil {
		return store.Object{}, err
	}
	return h.Store.Stat(ctx, key)
}

func (h *hanging) Put(ctx context.Context, key string, content store.Content) error {
	var data strings.Builder
	if err := content(&data); err != nil {
		return err
	}
	select {
	case <-time.After(h.sendTime):
	case <-ctx.Done():
	}
	if err := h.wait(ctx); err != nil {
		return err
	}
	return h.Store.Put(ctx, key, text(data.String()))
}

// Read gives two bytes, and hangs before the rest.
func (h *hanging) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	body, err := h.Store.Read(ctx, key, offset, length)
	pause := readFunc(func([]byte) (int, error) {
		if err := h.wait(ctx); err != nil {
			return 0, err
		}
		return 0, io.EOF
	})
	return io.NopCloser(io.MultiReader(io.LimitReader(body, 2), pause, body)), err
}

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

func TestAHungRequestIsTriedAgainAfterTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner, began := newHanging(1), time.Now()
		s := store.WithStallLimit(inner)
		require.NoError(t, s.Put(t.Context(), "key", text("0123456789")))
		require.Equal(t, 10*time.Second, time.Since(began))

		inner.hangs = 1
		body, err := s.Read(t.Context(), "key", 3, 5)
		require.NoError(t, err)
		data, err := io.ReadAll(body)
		require.NoError(t, err)
		require.NoError(t, body.Close())
		require.Equal(t, "34567", string(data))
	})
}

func TestAStoreThatNeverAnswersIsNamedInPlainWords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := store.WithStallLimit(newHanging(2)).Stat(t.Context(), "key")
		require.ErrorIs(t, err, store.ErrNoAnswer)
		require.EqualError(t, err, "look up file:///lake/key: the store does not answer; nothing came for 10s")
	})
}

func TestTheCallersOwnTimeIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, calls := store.WithStallLimit(newHanging(0)), 0
		require.NoError(t, s.Put(t.Context(), "key", func(w io.Writer) error {
			calls++
			time.Sleep(time.Hour)
			return text("slow")(w)
		}))
		require.Equal(t, 1, calls)

		body, err := s.Read(t.Context(), "key", 0, -1)
		require.NoError(t, err)
		time.Sleep(time.Hour)
		data, err := io.ReadAll(body)
		require.NoError(t, err)
		require.NoError(t, body.Close())
		require.Equal(t, "slow", string(data))
	})
}

func TestALargeUploadGetsThroughASlowLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner := newHanging(0)
		inner.sendTime = 100 * time.Second
		s, began := store.WithStallLimit(inner), time.Now()
		for _, want := range []time.Duration{118 * time.Second, 218 * time.Second} { // Only the first one stalls.
			require.NoError(t, s.Put(t.Context(), "key", store.Bytes(make([]byte, 8<<20))))
			require.Equal(t, want, time.Since(began))
		}
	})
}

func text(s string) store.Content { return store.Bytes([]byte(s)) }

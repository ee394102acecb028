package tabletest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// Watched is a store that asks before each change. So a test can act at that very moment, or make the change fail.
type Watched struct {
	store.Store
	// Before is told "create", "put" or "delete", and the key. By then the content has been written in full.
	Before func(verb, key string) error
}

// Create implements store.Store.
func (w Watched) Create(ctx context.Context, key string, content store.Content) error {
	return w.Store.Create(ctx, key, w.watch("create", key, content))
}

// Put implements store.Store.
func (w Watched) Put(ctx context.Context, key string, content store.Content) error {
	return w.Store.Put(ctx, key, w.watch("put", key, content))
}

// Replace implements store.Store.
func (w Watched) Replace(ctx context.Context, listed store.Object, content store.Content) error {
	return w.Store.Replace(ctx, listed, w.watch("put", listed.Key, content))
}

func (w Watched) watch(verb, key string, content store.Content) store.Content {
	return func(to io.Writer) error {
		var data bytes.Buffer
		if err := content(&data); err != nil {
			return err
		}
		if err := w.Before(verb, key); err != nil {
			return err
		}
		_, err := data.WriteTo(to)
		return err
	}
}

// Delete implements store.Store.
func (w Watched) Delete(ctx context.Context, key string) error {
	if err := w.Before("delete", key); err != nil {
		return err
	}
	return w.Store.Delete(ctx, key)
}

// DieAfter returns a Watched.Before that lets so many changes through. Then it calls kill, and refuses all others.
func DieAfter(changes int, kill func()) func(verb, key string) error {
	var mu sync.Mutex
	return func(string, string) error {
		mu.Lock()
		defer mu.Unlock()
		if changes == 0 {
			kill()
			return errors.New("the process is dead")
		}
		changes--
		return nil
	}
}

// BeforeRead returns a store that does something just before its nth read of a Parquet file, counted from 1.
func BeforeRead(root store.Store, nth int64, do func()) store.Store {
	return &beforeRead{Store: root, nth: nth, do: do}
}

type beforeRead struct {
	store.Store
	nth   int64
	do    func()
	reads atomic.Int64
}

func (s *beforeRead) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if strings.HasSuffix(key, ".parquet") && s.reads.Add(1) == s.nth {
		s.do()
	}
	return s.Store.Read(ctx, key, offset, length)
}

// Seal leaves a version's entry as a purge does that stops just before its first delete.
func Seal(t testing.TB, folder store.Store, version int64) {
	const version1 = "Lakehouse seal, version 1: a purge is deleting this part of the log.\n"
	require.NoError(t, folder.Put(t.Context(), delta.EntryKey(version), store.Bytes([]byte(version1))))
}

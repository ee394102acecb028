// Package stores holds the suite that every store must pass.
package stores

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/connect"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

func TestEveryStoreConforms(t *testing.T) {
	for name, start := range map[string]func(testing.TB) string{
		"disk":      func(t testing.TB) string { return filepath.Join(t.TempDir(), "a lake é") },
		"s3":        func(t testing.TB) string { return loopback.S3(t, nil) },
		"gcs":       loopback.GCS,
		"azure":     loopback.Azure,
		"seaweedfs": loopback.SeaweedFS,
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, start(t))
			t.Run("reads", func(t *testing.T) { testReads(t, store.Sub(s, "reads")) })
			t.Run("lists", func(t *testing.T) { testLists(t, store.Sub(s, "lists")) })
			t.Run("lists ranges", func(t *testing.T) { testRanges(t, store.Sub(s, "ranges")) })
			t.Run("creates once", func(t *testing.T) { testCreatesOnce(t, store.Sub(s, "creates")) })
			t.Run("replaces", func(t *testing.T) { testReplaces(t, store.Sub(s, "replaces")) })
			t.Run("streams", func(t *testing.T) { testStreams(t, store.Sub(s, "streams")) })
		})
	}
}

func open(t *testing.T, url string) store.Store {
	s, err := new(connect.Cache).Open(t.Context(), url)
	require.NoError(t, err)
	return s
}

func keys(t *testing.T, s store.Store, folder string, deep bool) (found []string) {
	objects, err := s.List(t.Context(), folder, deep)
	require.NoError(t, err)
	for _, object := range objects {
		found = append(found, object.Key)
	}
	return found
}

func text(s string) store.Content { return store.Bytes([]byte(s)) }

func testReads(t *testing.T, s store.Store) {
	ctx, key := t.Context(), "day=2026-01-01/job-00:00:00Z é.txt"
	_, err := store.Get(ctx, s, key)
	require.ErrorIs(t, err, store.ErrNotFound)
	_, err = s.Stat(ctx, key)
	require.ErrorIs(t, err, store.ErrNotFound)

	require.NoError(t, s.Put(ctx, key, text("old")))
	require.NoError(t, s.Put(ctx, key, text("0123456789")))
	object, err := s.Stat(ctx, key)
	require.NoError(t, err)
	require.Equal(t, store.Object{Key: key, Size: 10, Modified: object.Modified}, object)
	part := make([]byte, 3)
	_, err = store.RandomAccess(ctx, s, key, 10).ReadAt(part, 4)
	require.NoError(t, err)
	require.Equal(t, "456", string(part))

	require.NoError(t, s.Delete(ctx, key))
	require.NoError(t, s.Delete(ctx, key))
	_, err = s.Stat(ctx, key)
	require.ErrorIs(t, err, store.ErrNotFound)
}

func testLists(t *testing.T, s store.Store) {
	require.Empty(t, keys(t, s, "", true))
	for _, key := range []string{"b/2", "a-b", "a/x/1", "a/2"} {
		require.NoError(t, s.Create(t.Context(), key, text(key)))
	}
	require.Equal(t, []string{"a-b", "a/2", "a/x/1", "b/2"}, keys(t, s, "", true))
	require.Equal(t, []string{"a-b", "a/", "b/"}, keys(t, s, "", false))
	require.Equal(t, []string{"a/2", "a/x/"}, keys(t, s, "a/", false))

	require.NoError(t, s.Create(t.Context(), "b/empty", text("")))
	require.Equal(t, []string{"b/2", "b/empty"}, keys(t, s, "b/", true))
	require.Equal(t, []string{"b/2", "b/empty"}, keys(t, s, "b/", false))
}

func keysIn(t *testing.T, s store.Store, r store.Range) (found []string) {
	objects, err := s.ListRange(t.Context(), r)
	require.NoError(t, err)
	for _, object := range objects {
		found = append(found, object.Key)
	}
	return found
}

func testRanges(t *testing.T, s store.Store) {
	require.Empty(t, keysIn(t, s, store.Range{Prefix: "log/0"}))
	for _, key := range []string{"log/01.a", "log/02", "log/02.a", "log/03/x", "log/03-b", "log/1", "other"} {
		require.NoError(t, s.Create(t.Context(), key, text(key)))
	}
	require.Equal(t, []string{"log/03-b", "log/03/x"}, keysIn(t, s, store.Range{Prefix: "log/03"}))
	require.Equal(t, []string{"log/01.a", "log/02"}, keysIn(t, s, store.Range{Prefix: "log/", Limit: 2}))
	later := store.Range{Prefix: "log/0", After: "2"}
	if strings.HasPrefix(s.URL(""), "azblob:") {
		_, err := s.ListRange(t.Context(), later)
		require.ErrorIs(t, err, store.ErrNoRange)
		return
	}
	require.Equal(t, []string{"log/02.a", "log/03-b", "log/03/x"}, keysIn(t, s, later))
}

func testCreatesOnce(t *testing.T, s store.Store) {
	require.NoError(t, s.Create(t.Context(), "taken", text("first")))
	require.ErrorIs(t, s.Create(t.Context(), "taken", text("second")), store.ErrExists)
	data, err := store.Get(t.Context(), s, "taken")
	require.NoError(t, err)
	require.Equal(t, "first", string(data))
	if strings.HasPrefix(s.URL(""), "gs:") {
		return // The fake checks the condition and writes in two steps.
	}
	var winners atomic.Int64
	var racers sync.WaitGroup
	for range 8 {
		racers.Go(func() {
			if s.Create(t.Context(), "raced", text("x")) == nil {
				winners.Add(1)
			}
		})
	}
	racers.Wait()
	require.EqualValues(t, 1, winners.Load())
}

func testReplaces(t *testing.T, s store.Store) {
	ctx := t.Context()
	stored := func(content string) store.Object {
		require.NoError(t, s.Put(ctx, "file", text(content)))
		listed, err := s.List(ctx, "", true)
		require.NoError(t, err)
		return listed[0]
	}
	requireContent := func(want string) {
		data, err := store.Get(ctx, s, "file")
		require.NoError(t, err)
		require.Equal(t, want, string(data))
	}
	first := stored("first")
	require.NoError(t, s.Replace(ctx, first, text("the second")))
	require.ErrorIs(t, s.Replace(ctx, first, text("late")), store.ErrChanged)
	requireContent("the second")

	overtaken := func(by func() error) store.Content {
		return func(w io.Writer) error { return errors.Join(by(), text("late")(w)) }
	}
	rewrite := func() error { return s.Put(ctx, "file", text("meanwhile")) }
	require.ErrorIs(t, s.Replace(ctx, stored("third"), overtaken(rewrite)), store.ErrChanged)
	requireContent("meanwhile")

	remove := func() error { return s.Delete(ctx, "file") }
	require.ErrorIs(t, s.Replace(ctx, stored("third"), overtaken(remove)), store.ErrChanged)
	require.Empty(t, keys(t, s, "", true))
}

func testStreams(t *testing.T, s store.Store) {
	large := make([]byte, 18<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large)
	broken := errors.New("the source broke")
	breakAtTheEnd := func(w io.Writer) error {
		_, _ = w.Write(large)
		return broken
	}
	require.ErrorIs(t, s.Create(t.Context(), "large", breakAtTheEnd), broken)
	_, err := s.Stat(t.Context(), "large")
	require.ErrorIs(t, err, store.ErrNotFound)

	require.NoError(t, s.Create(t.Context(), "large", store.Bytes(large)))
	require.ErrorIs(t, s.Create(t.Context(), "large", store.Bytes(large[1:])), store.ErrExists)
	data, err := store.Get(t.Context(), s, "large")
	require.NoError(t, err)
	require.True(t, bytes.Equal(large, data))
}

func TestAStoreThatIgnoresConditionsIsRefusedByName(t *testing.T) {
	s, err := new(connect.Cache).Open(t.Context(), loopback.S3(t, func(_ http.ResponseWriter, r *http.Request) bool {
		r.Header.Del("If-None-Match")
		return true
	}))
	require.NoError(t, err)
	err = s.Create(t.Context(), "entry", text("x"))
	require.ErrorIs(t, err, store.ErrUnconditional)
	require.ErrorContains(t, err, "s3://lake/otel")
}

func TestAMissingBucketIsNotAMissingObject(t *testing.T) {
	s, err := new(connect.Cache).Open(t.Context(), strings.Replace(loopback.S3(t, nil), "//lake/", "//other/", 1))
	require.NoError(t, err)
	_, err = store.Get(t.Context(), s, "entry")
	require.ErrorContains(t, err, "NoSuchBucket")
	require.NotErrorIs(t, err, store.ErrNotFound)
}

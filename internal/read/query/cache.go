package query

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
)

// Cache keeps files of buckets on the disk, where DuckDB reads them without an extension.
// The least recently used go first.
type Cache struct {
	Dir   string
	Limit int64
	// Progress, if set, is told of the bytes fetched.
	Progress func(done, total int64)

	pinned map[string]int64 // the files that this session's views name
}

// Unpin lets the files that were asked for so far be dropped.
func (c *Cache) Unpin() { c.pinned = nil }

// cacheKey keeps the file's folders, which give its partition. Its name also covers
// size and time, since an archive's summary may be replaced.
func cacheKey(t *lake.Table, f lake.File) string {
	sum := sha256.Sum256(fmt.Appendln(nil, t.Store.URL(f.Key), f.Size, f.ModificationTime))
	return path.Join("files", path.Dir(f.Key), fmt.Sprintf("%x.parquet", sum[:16]))
}

// Paths returns a path on the disk for each file.
func (c *Cache) Paths(ctx context.Context, t *lake.Table, files []lake.File) ([]string, error) {
	paths := make([]string, len(files))
	if root, onDisk := t.Store.LocalPath(""); onDisk {
		for i, f := range files {
			paths[i] = filepath.Join(root, f.Key)
		}
		return paths, nil
	}
	if c.pinned == nil {
		c.pinned = map[string]int64{}
	}
	var missing []lake.File
	for i, f := range files {
		key := cacheKey(t, f)
		paths[i], c.pinned[key] = filepath.Join(c.Dir, key), f.Size
		if os.Chtimes(paths[i], time.Now(), time.Now()) != nil {
			missing = append(missing, f)
		}
	}
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return nil, err
	}
	disk := store.Local(vfs.OS, c.Dir)
	if err := c.makeRoom(ctx, disk); err != nil {
		return nil, err
	}
	return paths, c.fetch(ctx, disk, t, missing)
}

func (c *Cache) makeRoom(ctx context.Context, disk store.Store) error {
	var used int64
	for _, size := range c.pinned {
		used += size
	}
	if used > c.Limit {
		return fmt.Errorf("the query needs %s of files, and the cache holds %s; narrow it with --since and --until, or raise --cache-size",
			humanize.IBytes(uint64(used)), humanize.IBytes(uint64(c.Limit)))
	}
	cached, err := disk.List(ctx, "files/", true)
	slices.SortFunc(cached, func(a, b store.Object) int { return b.Modified.Compare(a.Modified) })
	for _, object := range cached {
		if _, pinned := c.pinned[object.Key]; !pinned && err == nil && strings.HasSuffix(object.Key, ".parquet") {
			if used += object.Size; used > c.Limit {
				err = disk.Delete(ctx, object.Key)
			}
		}
	}
	return err
}

func (c *Cache) fetch(ctx context.Context, disk store.Store, t *lake.Table, files []lake.File) error {
	var mu sync.Mutex
	var done, total int64
	for _, f := range files {
		total += f.Size
	}
	fetching, ctx := errgroup.WithContext(ctx)
	fetching.SetLimit(8)
	for _, f := range files {
		fetching.Go(func() error {
			err := disk.Put(ctx, cacheKey(t, f), func(w io.Writer) error { return store.Copy(ctx, w, t.Store, f.Key) })
			mu.Lock()
			defer mu.Unlock()
			if done += f.Size; c.Progress != nil {
				c.Progress(done, total)
			}
			return err
		})
	}
	return fetching.Wait()
}

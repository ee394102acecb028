package scanner

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/lru"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// Cache keeps on the disk the pieces that scans have fetched from buckets. The least recently used go first.
// It also keeps some parsed footers in memory, wherever their files lie.
//
// Nothing depends on it. Any number of processes may share the folder, and anyone may delete from it: a piece
// that is missing or damaged is fetched again, and one that cannot be stored is not. So it takes no lock
// and syncs nothing. Each data file has a folder, and each piece's name gives its range and its checksum.
type Cache struct {
	Dir   string
	Limit int64

	mu   sync.Mutex
	room int64 // how much this process may add before it must look at the folder again

	footers     *lru.Cache[footerKey, *datafile.Footer]
	makeFooters sync.Once
}

// cacheFolder is all that the cache writes to, or deletes from, within its Dir.
const cacheFolder = "files"

const pieceName = "%d-%d-%x"

// reader returns a way to read a file by ranges. The cache may be nil.
func (c *Cache) reader(ctx context.Context, s store.Store, f table.File) io.ReaderAt {
	direct := store.RandomAccess(ctx, s, f.Key, f.Offset+f.Size)
	if _, isLocal := s.LocalPath(f.Key); isLocal || c == nil || c.Limit <= 0 {
		return direct
	}
	sum := sha256.Sum256([]byte(identity(s, f)))
	return cachedFile{c, filepath.Join(c.Dir, cacheFolder, fmt.Sprintf("%x", sum[:16])), direct}
}

// identity has a file's size and time too, since an archive's summary may be replaced.
func identity(s store.Store, f table.File) string {
	return fmt.Sprintln(s.URL(f.Key), f.Size, f.Written.UnixMilli())
}

type cachedFile struct {
	cache  *Cache
	folder string
	direct io.ReaderAt
}

func (f cachedFile) ReadAt(into []byte, offset int64) (int, error) {
	if f.load(into, offset) {
		return len(into), nil
	}
	n, err := f.direct.ReadAt(into, offset)
	if err == nil && f.cache.makeRoom(onDisk(int64(n))) {
		f.save(into, offset)
	}
	return n, err
}

// load fills a range from any piece that covers it.
func (f cachedFile) load(into []byte, offset int64) bool {
	pieces, _ := os.ReadDir(f.folder)
	for _, piece := range pieces {
		var held datafile.Range
		var sum uint32
		_, err := fmt.Sscanf(piece.Name(), pieceName, &held.Start, &held.End, &sum)
		if err != nil || held.Start > offset || held.End < offset+int64(len(into)) {
			continue
		}
		path := filepath.Join(f.folder, piece.Name())
		data, err := os.ReadFile(path)
		if err == nil && int64(len(data)) == held.End-held.Start && crc32.ChecksumIEEE(data) == sum {
			copy(into, data[offset-held.Start:])
			_ = os.Chtimes(path, time.Now(), time.Now()) // This marks it as used.
			return true
		}
	}
	return false
}

// save writes in place. Until it is done, the checksum makes readers pass the piece over.
func (f cachedFile) save(data []byte, offset int64) {
	name := fmt.Sprintf(pieceName, offset, offset+int64(len(data)), crc32.ChecksumIEEE(data))
	if os.MkdirAll(f.folder, 0o700) == nil {
		_ = os.WriteFile(filepath.Join(f.folder, name), data, 0o600)
	}
}

// onDisk is the space that a piece takes, in whole blocks.
func onDisk(size int64) int64 {
	const block = 4 << 10
	return (size + block - 1) / block * block
}

// makeRoom reports whether a piece may be stored. It looks at the folder each time that it has added a share
// of the limit, so each further process that shares the folder can make it pass the limit by that share.
func (c *Cache) makeRoom(size int64) bool {
	const shares = 8
	if size > c.Limit/2 {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.room < size {
		c.room = max(c.Limit/shares, size)
		c.shrinkTo(c.Limit - c.room)
	}
	c.room -= size
	return true
}

func (c *Cache) shrinkTo(limit int64) {
	var pieces []store.Object
	root := filepath.Join(c.Dir, cacheFolder)
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !isCached(entry.Name()) {
			return nil //nolint:nilerr // Another process may be deleting too.
		}
		if info, err := entry.Info(); err == nil {
			pieces = append(pieces, store.Object{Key: path, Size: info.Size(), Modified: info.ModTime()})
		}
		return nil
	})
	slices.SortFunc(pieces, func(a, b store.Object) int { return b.Modified.Compare(a.Modified) })
	for _, piece := range pieces {
		limit -= onDisk(piece.Size)
		if limit < 0 && os.Remove(piece.Key) == nil {
			_ = os.Remove(filepath.Dir(piece.Key)) // It goes only if it is empty.
		}
	}
}

// isCached reports the name of a piece, or of a whole file that the first release has cached.
var isCached = regexp.MustCompile(`^(\d+-\d+-[0-9a-f]+|[0-9a-f]{32}\.parquet)$`).MatchString

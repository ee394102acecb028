package scanner

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/table"
)

func (*distantStore) LocalPath(string) (string, bool) { return "", false }

func readThrough(t *testing.T, from *table.Snapshot, cache *Cache, rows int64) {
	for _, read := range EachFile(t.Context(), from, Scan{Files: from.Files, Cache: cache}) {
		count, err := countRows(read)
		assert.NoError(t, err)
		assert.Equal(t, rows, count)
	}
}

func cachedPieces(t *testing.T, dir string) []string {
	pieces, err := filepath.Glob(filepath.Join(dir, cacheFolder, "*", "*"))
	require.NoError(t, err)
	return pieces
}

func TestTheCacheSavesRequestsAndSurvivesDamage(t *testing.T) {
	file, dir := numberedFile(t, 3, 1000), t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		from, s := distantTable(t, file, 1)
		for range 2 {
			readThrough(t, from, &Cache{Dir: dir, Limit: 1 << 20}, 300)
			require.Equal(t, 1, s.reads)
		}
		require.NoError(t, os.WriteFile(cachedPieces(t, dir)[0], make([]byte, len(file)), 0o600))
		for range 2 {
			readThrough(t, from, &Cache{Dir: dir, Limit: 1 << 20}, 300)
			require.Equal(t, 2, s.reads)
		}
		readThrough(t, from, &Cache{Dir: cachedPieces(t, dir)[0], Limit: 1 << 20}, 300) // That is no folder.
	})
}

func TestSeveralCachesShareAFolderThatIsSmallerThanTheTable(t *testing.T) {
	file, dir := numberedFile(t, 1, 100), t.TempDir()
	stranger := filepath.Join(dir, cacheFolder, "notes.txt")
	require.NoError(t, os.MkdirAll(filepath.Dir(stranger), 0o700))
	require.NoError(t, os.WriteFile(stranger, file, 0o600))
	synctest.Test(t, func(t *testing.T) {
		from, _ := distantTable(t, file, 100)
		for i := range from.Files {
			from.Files[i].Written = from.Files[i].Written.AddDate(i, 0, 0) // So each is cached apart.
		}
		limit := 16 * onDisk(int64(len(file)))
		var processes sync.WaitGroup
		for range 3 {
			processes.Go(func() { readThrough(t, from, &Cache{Dir: dir, Limit: limit}, 100) })
		}
		processes.Wait()
		(&Cache{Dir: dir, Limit: limit}).makeRoom(1)
		require.NotEmpty(t, cachedPieces(t, dir))
		require.LessOrEqual(t, len(cachedPieces(t, dir)), 16)
		require.FileExists(t, stranger)
	})
}

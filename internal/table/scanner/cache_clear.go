package scanner

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Clear deletes all that the cache holds, of every lake. A piece does not tell which file it is from.
func (c *Cache) Clear() error {
	root := filepath.Join(c.Dir, cacheFolder)
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && isCached(entry.Name()) {
			err = os.Remove(path)
		}
		if errors.Is(err, fs.ErrNotExist) { // There is no cache, or another process is deleting too.
			return nil
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("the cache was not emptied: %w; delete %s by hand", err, root)
	}
	return nil
}

package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

func cacheFlags(c *cobra.Command) *scanner.Cache {
	cache := &scanner.Cache{Limit: 5 << 30}
	c.Flags().StringVar(&cache.Dir, "cache-dir", "",
		"where bytes from a bucket are kept (default: lakehouse in the user's cache folder)")
	c.Flags().Var((*settings.Size)(&cache.Limit), "cache-size", "the most that the cache holds; 0 turns it off")
	c.PreRun = func(*cobra.Command, []string) {
		if cache.Dir == "" {
			home, err := os.UserCacheDir()
			if err != nil {
				home = os.TempDir()
			}
			cache.Dir = filepath.Join(home, "lakehouse")
		}
		cache.Dir, _ = filepath.Abs(expandHome(cache.Dir))
	}
	return cache
}

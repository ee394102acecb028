// Package connect opens the store at a location, on a disk or in a bucket.
// It is kept apart from package store, so that only those who open one are linked with the clouds' SDKs.
package connect

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"gocloud.dev/blob"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

// Open connects to the store at a location. It makes no request.
func Open(ctx context.Context, l store.Location) (store.Store, error) {
	if l.Dir != "" {
		return store.Local(vfs.OS, l.Dir), nil
	}
	url, folder := l.Bucket()
	// Credentials keep this context for their refreshes.
	blobs, err := blob.OpenBucket(context.WithoutCancel(ctx), url)
	if err != nil {
		return nil, fmt.Errorf("open %s: %s", l, urlQuery.ReplaceAllString(err.Error(), "$1"))
	}
	if folder != "" {
		blobs = blob.PrefixedBucket(blobs, folder+"/")
	}
	return store.WithStallLimit(newBucket(blobs, l.String())), nil
}

// Cache opens each URL once. The zero Cache is ready, and is safe for concurrent use.
type Cache struct {
	mu     sync.Mutex
	stores map[store.Location]store.Store
}

// Open returns the store at a path or URL.
func (c *Cache) Open(ctx context.Context, text string) (store.Store, error) {
	location, err := store.Parse(text)
	if err != nil {
		return nil, err
	}
	return c.OpenLocation(ctx, location)
}

// OpenLocation returns the store at a location.
func (c *Cache) OpenLocation(ctx context.Context, location store.Location) (store.Store, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known, ok := c.stores[location]; ok {
		return known, nil
	}
	opened, err := Open(ctx, location)
	if err != nil {
		return nil, err
	}
	if c.stores == nil {
		c.stores = map[store.Location]store.Store{}
	}
	c.stores[location] = opened
	return opened, nil
}

// Close closes every store that was opened.
func (c *Cache) Close() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.stores {
		err = errors.Join(err, s.Close())
	}
	c.stores = nil
	return err
}

package main

import (
	"context"
	"io"
	"sync"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

// The list prices of S3 Standard in us-east-1. Deletes are free, but are counted as reads here.
const (
	dollarsPerWrite    = 0.005 / 1000 // a put, a part of one, or a page of a listing
	dollarsPerRead     = 0.0004 / 1000
	dollarsPerGiBMonth = 0.023
	partSize           = 8 << 20
)

// billed tells apart the requests that S3 prices as writes.
type billed struct {
	*loopback.Metered
	mu              sync.Mutex
	writes, written int64
}

func (b *billed) dollars() float64 {
	return float64(b.writes)*dollarsPerWrite + float64(b.Requests.Load()-b.writes)*dollarsPerRead
}

func (b *billed) add(writes, bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.writes, b.written = b.writes+writes, b.written+bytes
}

func (b *billed) counted(content store.Content) store.Content {
	return func(to io.Writer) error {
		counter := &countingWriter{to: to}
		err := content(counter)
		var parts int64
		if counter.size > partSize {
			parts = counter.size/partSize + 2 // and the request that joins them
		}
		b.Requests.Add(parts)
		b.add(1+parts, counter.size)
		return err
	}
}

type countingWriter struct {
	to   io.Writer
	size int64
}

func (w *countingWriter) Write(data []byte) (int, error) {
	w.size += int64(len(data))
	return w.to.Write(data)
}

func (b *billed) Put(ctx context.Context, key string, content store.Content) error {
	return b.Metered.Put(ctx, key, b.counted(content))
}

func (b *billed) Create(ctx context.Context, key string, content store.Content) error {
	return b.Metered.Create(ctx, key, b.counted(content))
}

func (b *billed) List(ctx context.Context, folder string, deep bool) ([]store.Object, error) {
	objects, err := b.Metered.List(ctx, folder, deep)
	b.add(int64(len(objects)/1000+1), 0)
	return objects, err
}

func (b *billed) ListRange(ctx context.Context, r store.Range) ([]store.Object, error) {
	objects, err := b.Metered.ListRange(ctx, r)
	b.add(int64(len(objects)/1000+1), 0)
	return objects, err
}

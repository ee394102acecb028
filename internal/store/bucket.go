package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"gocloud.dev/blob"
	_ "gocloud.dev/blob/azureblob" // azblob://
	_ "gocloud.dev/blob/gcsblob"   // gs://
	_ "gocloud.dev/blob/s3blob"    // s3://
	"gocloud.dev/gcerrors"
)

const (
	// stallLimit ends a request that makes no progress, so that a hung connection is retried.
	stallLimit = 2 * time.Minute
	partSize   = 8 << 20
	probeKey   = "_lakehouse/conditional-write-probe"
)

type bucket struct {
	blobs       *blob.Bucket
	base        string
	conditional atomic.Bool // the store was seen to honour conditional writes
}

func (b *bucket) URL(key string) string { return strings.TrimSuffix(b.base+"/"+key, "/") }

// watch cancels the context when progress is not called for stallLimit.
func watch(ctx context.Context) (_ context.Context, progress, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(stallLimit, cancel)
	return ctx, func() { timer.Reset(stallLimit) }, func() { timer.Stop(); cancel() }
}

type progressing struct {
	move     func([]byte) (int, error)
	progress func()
}

func (p progressing) Read(data []byte) (int, error)  { p.progress(); return p.move(data) }
func (p progressing) Write(data []byte) (int, error) { p.progress(); return p.move(data) }

func (b *bucket) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	ctx, progress, stop := watch(ctx)
	r, err := b.blobs.NewRangeReader(ctx, key, offset, length, nil)
	if err != nil {
		stop()
		return nil, b.explain("read", key, err)
	}
	return readCloser{progressing{r.Read, progress}, func() error { defer stop(); return r.Close() }}, nil
}

func (b *bucket) Stat(ctx context.Context, key string) (Object, error) {
	ctx, _, stop := watch(ctx)
	defer stop()
	attributes, err := b.blobs.Attributes(ctx, key)
	if err != nil {
		return Object{}, b.explain("look up", key, err)
	}
	return Object{key, attributes.Size, attributes.ModTime}, nil
}

func (b *bucket) List(ctx context.Context, folder string, deep bool) ([]Object, error) {
	ctx, progress, stop := watch(ctx)
	defer stop()
	options := &blob.ListOptions{Prefix: folder}
	if !deep {
		options.Delimiter = "/"
	}
	var objects []Object
	for listing := b.blobs.List(options); ; progress() {
		next, err := listing.Next(ctx)
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, b.explain("list", folder, err)
		}
		// Some tools mark a folder with an empty object of its name.
		if next.IsDir || next.Key != "" && !strings.HasSuffix(next.Key, "/") {
			objects = append(objects, Object{next.Key, next.Size, next.ModTime})
		}
	}
}

func (b *bucket) Create(ctx context.Context, key string, content Content) error {
	if err := b.probe(ctx); err != nil {
		return err
	}
	return b.write(ctx, key, content, true)
}

func (b *bucket) Put(ctx context.Context, key string, content Content) error {
	return b.write(ctx, key, content, false)
}

// probe creates one key twice. A store that allows it would let two commits share a version.
func (b *bucket) probe(ctx context.Context) error {
	for attempt := 0; !b.conditional.Load(); attempt++ {
		if attempt == 2 {
			return fmt.Errorf("%s: %w", b.base, ErrUnconditional)
		}
		err := b.write(ctx, probeKey, Bytes([]byte("Lakehouse tests conditional writes with this object.\n")), true)
		if errors.Is(err, ErrExists) {
			b.conditional.Store(true)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Probe tests, ahead of the first create, that a store honours conditional writes.
func Probe(ctx context.Context, s Store) error {
	if b, ok := s.(*bucket); ok {
		return b.probe(ctx)
	}
	return nil
}

func (b *bucket) write(ctx context.Context, key string, content Content, ifAbsent bool) error {
	ctx, progress, stop := watch(ctx)
	defer stop()
	w, err := b.blobs.NewWriter(ctx, key, &blob.WriterOptions{
		IfNotExist: ifAbsent, BufferSize: partSize, MaxConcurrency: 2, ContentType: "application/octet-stream",
	})
	if err != nil {
		return b.explain("write", key, err)
	}
	var uploadErr error
	upload := func(data []byte) (n int, _ error) {
		n, uploadErr = w.Write(data)
		return n, uploadErr
	}
	if err := content(progressing{upload, progress}); err != nil && uploadErr == nil {
		stop() // Closing under a cancelled context discards the upload.
		_ = w.Close()
		return err
	}
	if uploadErr != nil {
		stop()
	}
	if err := errors.Join(w.Close(), uploadErr); err != nil {
		return b.explain("write", key, err)
	}
	return nil
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	ctx, _, stop := watch(ctx)
	defer stop()
	if err := b.explain("delete", key, b.blobs.Delete(ctx, key)); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}

var (
	// gocloud reports these as "not found", though they say nothing about the key.
	noBucket = regexp.MustCompile(`NoSuchBucket|ContainerNotFound|bucket doesn't exist|no such host|NotInActiveTier`)
	// Signed URLs carry credentials in their query, and errors quote URLs.
	urlQuery = regexp.MustCompile(`(://[^\s"?]*)\?[^\s"]*`)
)

func (b *bucket) explain(verb, key string, err error) error {
	if err == nil {
		return nil
	}
	text := strings.Join(strings.Fields(urlQuery.ReplaceAllString(err.Error(), "$1")), " ")
	cause := errors.New(text)
	switch code := gcerrors.Code(err); {
	case code == gcerrors.NotFound && !noBucket.MatchString(text) && verb != "write" && verb != "list":
		cause = ErrNotFound
	case code == gcerrors.FailedPrecondition && verb == "write":
		cause = ErrExists
	}
	return fmt.Errorf("%s %s: %w", verb, b.URL(key), cause)
}

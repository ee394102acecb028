package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/retry"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// bucket is a store in any cloud. What is peculiar to one is in s3.go, gcs.go and azure.go.
type bucket struct {
	blobs       *blob.Bucket
	s3          *s3.Client // nil in other clouds
	base        string
	conditional atomic.Bool // the store was seen to honour conditional writes
}

func newBucket(blobs *blob.Bucket, base string) *bucket {
	b := &bucket{blobs: blobs, base: base}
	if blobs.As(&b.s3) {
		tuneS3Client(b.s3)
	}
	return b
}

func (b *bucket) URL(key string) string { return strings.TrimSuffix(b.base+"/"+key, "/") }

func (*bucket) LocalPath(string) (string, bool) { return "", false }
func (*bucket) Sync(string) error               { return nil }
func (b *bucket) Close() error                  { return b.blobs.Close() }

func (b *bucket) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	r, err := b.blobs.NewRangeReader(ctx, key, offset, length, nil)
	if err != nil {
		return nil, b.explain("read", key, err)
	}
	return r, nil
}

func (b *bucket) Stat(ctx context.Context, key string) (store.Object, error) {
	attributes, err := b.blobs.Attributes(ctx, key)
	if err != nil {
		return store.Object{}, b.explain("look up", key, err)
	}
	if strings.EqualFold(attributes.Metadata[azureFolderKey], "true") {
		return store.Object{}, fmt.Errorf("look up %s: %w", b.URL(key), store.ErrNotFound)
	}
	return store.Object{Key: key, Size: attributes.Size, Modified: attributes.ModTime}, nil
}

func (b *bucket) List(ctx context.Context, folder string, deep bool) ([]store.Object, error) {
	options := &blob.ListOptions{Prefix: folder, BeforeList: listAzureMetadata}
	if !deep {
		options.Delimiter = "/"
	}
	var objects []store.Object
	listing := b.blobs.List(options)
	for {
		next, err := listing.Next(ctx)
		if errors.Is(err, io.EOF) {
			// S3 Express lists in no order, and a hierarchical namespace lists folder by folder.
			store.SortByKey(objects)
			return objects, nil
		}
		if err != nil {
			return nil, b.explain("list", folder, err)
		}
		if next.IsDir || !marksFolder(next) {
			objects = append(objects, store.Object{Key: next.Key, Size: next.Size, Modified: next.ModTime})
		}
	}
}

func (b *bucket) ListRange(ctx context.Context, r store.Range) ([]store.Object, error) {
	prepare := func(as func(any) bool) error {
		if r.After != "" && !startS3After(as, r.After) && !startGCSAfter(as, r.After) {
			return store.ErrNoRange
		}
		return listAzureMetadata(as)
	}
	listing := b.blobs.List(&blob.ListOptions{Prefix: r.Prefix, BeforeList: prepare})
	var objects []store.Object
	var previous string
	for !r.IsFull(objects) {
		next, err := listing.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		}
		// Where keys come in no order, the first to come are not the first of the range.
		unordered := err == nil && r.Limit > 0 && next.Key < previous
		if unordered || errors.Is(err, store.ErrNoRange) || isRangeRefusal(err) {
			return nil, fmt.Errorf("list %s: %w", b.URL(r.Prefix), store.ErrNoRange)
		}
		if err != nil {
			return nil, b.explain("list", r.Prefix, err)
		}
		previous = next.Key
		if r.Holds(next.Key) && !marksFolder(next) {
			objects = append(objects, store.Object{Key: next.Key, Size: next.Size, Modified: next.ModTime})
		}
	}
	store.SortByKey(objects)
	return objects, nil
}

// marksFolder reports whether an object only stands for a folder of its name, as some tools and stores make them.
func marksFolder(listed *blob.ListObject) bool {
	return listed.Key == "" || strings.HasSuffix(listed.Key, "/") || isAzureFolder(listed)
}

func (b *bucket) Create(ctx context.Context, key string, content store.Content) error {
	if err := b.CheckCreate(ctx); err != nil {
		return err
	}
	return b.write(ctx, key, content, condition{isAbsent: true})
}

func (b *bucket) Put(ctx context.Context, key string, content store.Content) error {
	return b.write(ctx, key, content, condition{})
}

// Replace makes the write depend on the version that a look-up has shown to be the listed one.
func (b *bucket) Replace(ctx context.Context, listed store.Object, content store.Content) error {
	attributes, err := b.blobs.Attributes(ctx, listed.Key)
	var now store.Object
	if err == nil {
		now = store.Object{Key: listed.Key, Size: attributes.Size, Modified: attributes.ModTime}
	}
	if err := store.CheckSame(listed, now, b.explain("look up", listed.Key, err)); err != nil {
		return err
	}
	err = b.write(ctx, listed.Key, content, condition{isStill: attributes})
	if errors.Is(err, store.ErrExists) {
		return fmt.Errorf("write %s: %w", b.URL(listed.Key), store.ErrChanged)
	}
	if err != nil && errors.Is(store.CheckUnchanged(ctx, b, listed), store.ErrChanged) {
		return errors.Join(store.ErrChanged, err) // S3 answers 404 for an object that was deleted meanwhile.
	}
	return err
}

// CheckCreate creates one key twice. A store that allows it would let two commits share a version.
func (b *bucket) CheckCreate(ctx context.Context) error {
	for attempt := 0; !b.conditional.Load(); attempt++ {
		if attempt == 2 {
			return fmt.Errorf("%s: %w", b.base, store.ErrUnconditional)
		}
		probe := store.Bytes([]byte("Lakehouse tests conditional writes with this object.\n"))
		err := b.write(ctx, store.ProbeKey, probe, condition{isAbsent: true})
		if errors.Is(err, store.ErrExists) {
			b.conditional.Store(true)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// condition is what must be true of a key for a write to succeed. The zero value always holds.
type condition struct {
	isAbsent bool
	isStill  *blob.Attributes
}

func (b *bucket) write(ctx context.Context, key string, content store.Content, when condition) error {
	var contentErr error
	err := retry.Usual(conflictAttempts, isMultipartConflict).Do(ctx, func() (storeErr error) {
		contentErr, storeErr = b.send(ctx, key, content, when)
		return storeErr
	})
	return cmp.Or(contentErr, b.explain("write", key, err))
}

// send makes one attempt at a write. At most one of its errors is set.
func (b *bucket) send(
	ctx context.Context, key string, content store.Content, when condition,
) (contentErr, storeErr error) {
	ctx, discard := context.WithCancel(ctx)
	defer discard()
	prepare := func(as func(any) bool) error {
		b.replaceS3Uploader(as)
		if when.isStill != nil {
			requireS3Version(as, when.isStill)
			requireGCSVersion(as, when.isStill)
			requireAzureVersion(as, when.isStill)
		}
		return nil
	}
	w, err := b.blobs.NewWriter(ctx, key, &blob.WriterOptions{
		IfNotExist: when.isAbsent, BufferSize: store.PartSize, MaxConcurrency: store.PartsAtOnce,
		ContentType: "application/octet-stream", BeforeWrite: prepare,
	})
	if err != nil {
		return nil, err
	}
	to := &upload{to: w}
	contentErr = content(to)
	if contentErr != nil || to.err != nil {
		discard() // Closing under a cancelled context stores nothing.
	}
	closeErr := w.Close()
	if contentErr != nil && to.err == nil {
		return contentErr, nil
	}
	return nil, errors.Join(closeErr, to.err)
}

// upload remembers the store's error, to tell it from one of the content's own.
type upload struct {
	to  io.Writer
	err error
}

func (u *upload) Write(data []byte) (int, error) {
	n, err := u.to.Write(data)
	u.err = cmp.Or(u.err, err)
	return n, err
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	if err := b.explain("delete", key, b.blobs.Delete(ctx, key)); !errors.Is(err, store.ErrNotFound) {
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

// explain turns an SDK's error into one line that names the object and holds no credentials.
func (b *bucket) explain(verb, key string, err error) error {
	if err == nil {
		return nil
	}
	text := strings.Join(strings.Fields(urlQuery.ReplaceAllString(err.Error(), "$1")), " ")
	cause := errors.New(text + b.checksumAdvice(verb, err))
	code := gcerrors.Code(err)
	if isDeniedByGCS(err) {
		code = gcerrors.PermissionDenied
	}
	switch {
	case code == gcerrors.NotFound && !noBucket.MatchString(text) && verb != "write" && verb != "list":
		cause = store.ErrNotFound
	case code == gcerrors.FailedPrecondition && verb == "write":
		cause = store.ErrExists
	}
	return fmt.Errorf("%s %s: %w", verb, b.URL(key), cause)
}

package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"gocloud.dev/blob"
)

// Range picks objects by their keys, at any depth.
type Range struct {
	// Prefix begins each key. It need not be a folder.
	Prefix string
	// After, if set, leaves out the keys up to Prefix + After. It may hold only letters and digits.
	After string
	// Limit, if above zero, leaves out all but the first so many. Use it only where the range has
	// no sub-folders: some stores, such as SeaweedFS, list "a/1" before "a-b".
	Limit int
}

// ErrNoRange means that a store cannot list a range without listing all that lies around it.
// Azure cannot begin after a key. S3 Express lists only whole folders, and in no order.
var ErrNoRange = errors.New("the store cannot list this range of keys")

func (r Range) holds(key string) bool {
	return strings.HasPrefix(key, r.Prefix) && (r.After == "" || key > r.Prefix+r.After)
}

func (r Range) full(objects []Object) bool { return r.Limit > 0 && len(objects) >= r.Limit }

func (b *bucket) ListRange(ctx context.Context, r Range) ([]Object, error) {
	prepare := func(as func(any) bool) error {
		if r.After != "" && !startS3After(as, r.After) && !startGCSAfter(as, r.After) {
			return ErrNoRange
		}
		return listAzureMetadata(as)
	}
	listing := b.blobs.List(&blob.ListOptions{Prefix: r.Prefix, BeforeList: prepare})
	var objects []Object
	var previous string
	for !r.full(objects) {
		next, err := listing.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		}
		// Where keys come in no order, the first to come are not the first of the range.
		unordered := err == nil && r.Limit > 0 && next.Key < previous
		if unordered || errors.Is(err, ErrNoRange) || isRangeRefusal(err) {
			return nil, fmt.Errorf("list %s: %w", b.URL(r.Prefix), ErrNoRange)
		}
		if err != nil {
			return nil, b.explain("list", r.Prefix, err)
		}
		previous = next.Key
		if r.holds(next.Key) && !marksFolder(next) {
			objects = append(objects, Object{next.Key, next.Size, next.ModTime})
		}
	}
	SortByKey(objects)
	return objects, nil
}

package archive

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/retry"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/table/hivetable"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// original is an object that the replica lacks, as it was before it is read.
type original struct {
	store.Object
	// replaces says that the replica has something else under its name.
	replaces bool
	// mayBeCopied says that this may be the very copy, from another job or an attempt whose answer was lost.
	mayBeCopied bool
}

// copied is the size of a copy.
type copied struct{ rows, bytes int64 }

// copier copies single objects to a replica.
type copier struct {
	from, to  store.Store
	canCreate bool
}

// copy starts again if the original is rewritten meanwhile, or an erasure or another job takes the copy's name.
func (c copier) copy(ctx context.Context, o original) (done copied, err error) {
	isOutdated := func(err error) bool { return errors.Is(err, table.ErrRewritten) || errors.Is(err, store.ErrExists) }
	var tried bool
	err = retry.Usual(5, isOutdated).Do(ctx, func() (err error) {
		if tried {
			if o.Object, err = c.from.Stat(ctx, o.Key); err != nil {
				return err
			}
			o.replaces, o.mayBeCopied = !gone(ctx, c.to, o.Key), true
		}
		tried = true
		done, err = c.attempt(ctx, o)
		return err
	})
	return done, err
}

func (c copier) attempt(ctx context.Context, o original) (done copied, _ error) {
	done.bytes = o.Size
	sent := sha256.New()
	content := func(w io.Writer) error {
		sent.Reset() // This may be a second attempt.
		return store.Copy(ctx, io.MultiWriter(w, sent), c.from, o.Key)
	}
	if !hive.IsFileKey(o.Key) {
		if err := c.to.Put(ctx, o.Key, content); err != nil {
			return done, err
		}
		return done, c.discard(ctx, o.Key, nil, c.verify(ctx, o.Key, sent.Sum(nil)))
	}
	checkOriginal := func() error { return table.CheckNotRewritten(ctx, c.from, o.Object) }
	file := upload{to: c.to, key: o.Key, checkSource: checkOriginal}
	rows, standIn, err := c.describe(ctx, o)
	if err != nil {
		return done, err
	}
	done.rows = rows
	if o.replaces && o.mayBeCopied && content(io.Discard) == nil && c.verify(ctx, o.Key, sent.Sum(nil)) == nil {
		return done, c.to.Sync(o.Key)
	}
	if c.canCreate && !o.replaces {
		file.standIn = standIn
	}
	if err := file.send(ctx, content); err != nil {
		return done, err
	}
	fault := c.verify(ctx, o.Key, sent.Sum(nil))
	// An erasure may have rewritten the copy since, or have given up waiting for it.
	if fault != nil || file.standIn == nil {
		if err := file.checkSource(); fault == nil || errors.Is(err, table.ErrRewritten) {
			return done, err
		}
	}
	return done, c.discard(ctx, o.Key, standIn, fault)
}

// describe returns the number of a file's rows, and a file with its columns and no rows.
// It fails for a damaged file, which must not take the place of a sound copy.
func (c copier) describe(ctx context.Context, o original) (rows int64, standIn []byte, _ error) {
	footer, err := scanner.ReadFooter(ctx, c.from, o.Object)
	if err != nil {
		return 0, nil, cmp.Or(table.CheckNotRewritten(ctx, c.from, o.Object), err)
	}
	columns, err := hivetable.FooterColumns(footer)
	if err == nil {
		standIn, err = emptyFile(columns)
	}
	if err != nil {
		return 0, nil, fmt.Errorf("%s: %w", c.from.URL(o.Key), err)
	}
	return footer.Rows(), standIn, nil
}

func (c copier) verify(ctx context.Context, key string, sum []byte) error {
	stored := sha256.New()
	err := store.Copy(ctx, stored, c.to, key)
	if err == nil && !bytes.Equal(sum, stored.Sum(nil)) {
		return errors.New("its content differs")
	}
	return err
}

// discard removes a copy that has a fault, since it would pass for a good one next time.
// A file of rows gives way to its stand-in, so that its name stays closed to an outdated upload.
func (c copier) discard(ctx context.Context, key string, standIn []byte, fault error) error {
	switch {
	case fault == nil:
		return nil
	case standIn != nil:
		fault = errors.Join(fault, c.to.Put(ctx, key, store.Bytes(standIn)))
	default:
		fault = errors.Join(fault, c.to.Delete(ctx, key))
	}
	return fmt.Errorf("the copy %s could not be verified: %w", c.to.URL(key), fault)
}

package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/retry"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

// ErrChanged means that an object has been replaced or deleted since it was listed.
// As with ErrExists, the change may be the caller's own, from an attempt whose answer was lost.
var ErrChanged = errors.New("it has changed since it was listed")

// CheckUnchanged returns ErrChanged unless an object is still as it was listed.
func CheckUnchanged(ctx context.Context, s Store, listed Object) error {
	now, err := s.Stat(ctx, listed.Key)
	return CheckSame(listed, now, err)
}

// CheckSame is CheckUnchanged for a caller that has looked the object up.
func CheckSame(listed, now Object, lookUpErr error) error {
	// A look-up and a listing may round the time differently, or date the start and the end of the upload.
	// So only a clearly later time counts.
	changed := lookUpErr == nil && (now.Size != listed.Size || now.Modified.Sub(listed.Modified) > time.Second)
	if changed || errors.Is(lookUpErr, ErrNotFound) {
		return ErrChanged
	}
	return lookUpErr
}

// replaceLock is held from the last look at a file until the new one has its name. A lock ends with its process,
// so one that is killed holds up nobody.
const replaceLock = "_lakehouse/replace.lock"

func (l *local) Replace(ctx context.Context, listed Object, content Content) error {
	return l.write(ctx, listed.Key, content, func(from, to string) error {
		lock, err := l.lock(ctx, replaceLock)
		if err != nil {
			return err
		}
		if err = CheckUnchanged(ctx, l, listed); err == nil {
			err = l.fs.Rename(from, to)
		}
		return cmp.Or(err, lock.Close())
	})
}

func (l *local) lock(ctx context.Context, key string) (lock io.Closer, _ error) {
	if err := vfs.MkdirAll(l.fs, filepath.Dir(l.path(key))); err != nil {
		return nil, err
	}
	patient := retry.Policy{
		FirstPause: time.Millisecond, LongestPause: 100 * time.Millisecond, MaxTime: time.Minute,
		Retryable: func(err error) bool { return errors.Is(err, vfs.ErrLocked) },
	}
	err := patient.Do(ctx, func() (err error) {
		lock, err = l.fs.Lock(l.path(key))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", l.URL(key), err)
	}
	return lock, nil
}

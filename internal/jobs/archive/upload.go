package archive

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/retry"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/hivetable"
	"github.com/otel-lakehouse/lakehouse/internal/table/rewriter"
)

// A job may read rows, and store its copy of them only after an erasure has passed both places. A store cannot
// check the source and name a file in one step, so each side writes first and then looks at the other:
//
//	job:      sends the file's bytes,  posts a notice,      checks its source,     ends the upload
//	erasure:                           changes the source,  settles the notices,   erases the copy
//
// Either the job sees the change and gives the upload up, or the erasure sees the notice. It settles one for a new
// file by taking the name with a file of no rows, so that the upload fails however late it comes. That cannot keep
// out an upload that overwrites a file, so the erasure waits for that one, and the job checks again after it.

// notice is stored as JSON in the folder of notices, under a random name, while an upload ends.
type notice struct {
	Version int    `json:"version"`
	Key     string `json:"key"`
	// StandIn is a file with the upload's columns and no rows. An upload without one may replace a file.
	StandIn []byte `json:"standIn,omitempty"`
}

const (
	noticeFolder  = table.StateFolder + "uploads/"
	noticeVersion = 1
	// NoticeLife is how long an erasure waits for an upload to end. A store's stall limit ends one well before.
	NoticeLife = 15 * time.Minute
)

// upload stores a file of rows that were read from somewhere else.
type upload struct {
	to  store.Store
	key string
	// standIn is set if the file is to be created, and not replaced.
	standIn []byte
	// checkSource fails if rows may have been erased from the source since they were read.
	checkSource func() error
}

func (u upload) send(ctx context.Context, content store.Content) error {
	write := u.to.Put
	if u.standIn != nil {
		write = u.to.Create
	}
	noticeKey := noticeFolder + chance.UUID(ctx).String() + ".json"
	text, _ := json.Marshal(notice{noticeVersion, u.key, u.standIn}) // Strings and bytes always encode.
	var posted bool
	var unanswered int // attempts that the store was left to finish
	err := write(ctx, u.key, func(w io.Writer) error {
		if err := content(w); err != nil {
			return err
		}
		posted = true
		if err := u.to.Put(ctx, noticeKey, store.Bytes(text)); err != nil {
			return err
		}
		if err := u.checkSource(); err != nil {
			return err
		}
		unanswered++
		return nil
	})
	if err == nil {
		unanswered--
	}
	// In a bucket, an attempt that failed may still land.
	if _, isLocal := u.to.LocalPath(u.key); posted && (unanswered == 0 || isLocal) {
		_ = u.to.Delete(ctx, noticeKey) // One that stays is settled later.
	}
	return err
}

// emptyFile returns an archive's file without rows.
func emptyFile(columns *arrow.Schema) ([]byte, error) {
	var file bytes.Buffer
	w, err := rewriter.NewSortedWriter(&file, columns, table.Style{})
	if err == nil {
		err = w.Close(hivetable.FooterNotes(columns, w.Stats()))
	}
	return file.Bytes(), err
}

// SettleUploads returns once no upload that began before the call can still add rows to an archive.
// It calls waiting with the URL of each upload for which it has to wait.
func SettleUploads(ctx context.Context, root store.Store, waiting func(url string)) error {
	return settleNotices(ctx, root, 0, waiting)
}

// settleAbandoned clears up after jobs that died, or got no answer.
func settleAbandoned(ctx context.Context, root store.Store) error {
	return settleNotices(ctx, root, NoticeLife, func(string) {})
}

func settleNotices(ctx context.Context, root store.Store, leastAge time.Duration, waiting func(string)) error {
	posted, err := root.List(ctx, noticeFolder, false)
	for _, object := range posted {
		if err == nil && (leastAge == 0 || time.Since(object.Modified) >= leastAge) {
			err = settle(ctx, root, object, waiting)
		}
	}
	if err != nil {
		return fmt.Errorf("uploads that are under way: %w", err)
	}
	return nil
}

func settle(ctx context.Context, root store.Store, posted store.Object, waiting func(string)) error {
	text, err := store.Get(ctx, root, posted.Key)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	var n notice
	if json.Unmarshal(text, &n) != nil || n.Version != noticeVersion {
		n = notice{Key: posted.Key} // Waiting suits any notice.
	}
	if n.StandIn != nil {
		err = takeName(ctx, root, n)
	} else {
		err = awaitEnd(ctx, root, posted.Key, func() { waiting(root.URL(n.Key)) })
	}
	if err != nil {
		return err
	}
	return root.Delete(ctx, posted.Key)
}

func takeName(ctx context.Context, root store.Store, n notice) error {
	refused := root.Create(ctx, n.Key, store.Bytes(n.StandIn))
	if !errors.Is(refused, store.ErrExists) {
		return refused
	}
	if _, err := root.Stat(ctx, n.Key); err != nil {
		return fmt.Errorf("%w; looking the file up failed too: %w", refused, err)
	}
	return root.Sync(n.Key)
}

var errUnderWay = errors.New("the upload is under way")

// awaitEnd returns when a notice has gone or expired. It calls slow if that takes more than a few seconds.
func awaitEnd(ctx context.Context, root store.Store, key string, slow func()) error {
	const looksBeforeSlow = 6
	began, looks := time.Now(), 0
	err := retry.Usual(0, func(err error) bool { return errors.Is(err, errUnderWay) }).Do(ctx, func() error {
		posted, err := root.Stat(ctx, key)
		// The second bound is for a store whose clock is ahead.
		if err != nil || time.Since(posted.Modified) >= NoticeLife || time.Since(began) >= NoticeLife {
			return err
		}
		if looks++; looks == looksBeforeSlow {
			slow()
		}
		return errUnderWay
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

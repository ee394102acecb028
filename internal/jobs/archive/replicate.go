package archive

import (
	"bytes"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
)

// Replicate copies what is new or changed in an archive and its audit logs to another
// store, and reads each copy back. It deletes nothing that was there: a rerun of the
// archival job replaces a summary under the same name. Its own audit log goes to the
// source once it is done, so a replica has it one run later. Progress may be nil.
func Replicate(
	ctx context.Context, from, to store.Store, workspace string, progress table.Progress,
) (*Report, error) {
	report := newReport("replication", workspace, from, to)
	report.fail(replicate(ctx, from, to, report, progress))
	if len(report.Errors) == 0 {
		report.settleUploads(ctx, to)
		report.index(ctx, to) // An index is not copied, since it holds the times of its own store's files.
	}
	return report, report.finish(ctx, from)
}

func replicate(ctx context.Context, from, to store.Store, report *Report, progress table.Progress) error {
	if from.URL("") == to.URL("") {
		return errors.New("an archive cannot be its own replica")
	}
	var wanted []original
	for _, folder := range []string{hive.Root, hive.AuditRoot} {
		news, err := differing(ctx, from, to, folder)
		if err != nil {
			return err
		}
		wanted = append(wanted, news...)
	}
	var done, total int64
	for _, object := range wanted {
		total += object.Size
	}
	// A replica need not have conditional writes. Without them, an erasure waits for each upload.
	c := copier{from: from, to: to, canCreate: len(wanted) > 0 && to.CheckCreate(ctx) == nil}
	for _, object := range wanted {
		copied, err := c.copy(ctx, object)
		done += object.Size
		progress.Tell(done, total)
		switch {
		case err != nil && gone(ctx, from, object.Key): // Retention got there first.
		case err != nil && (ctx.Err() != nil || len(report.Errors) == maxFailures-1):
			return err
		case err != nil:
			report.fail(err)
		default:
			report.addCopy(object.Key, copied)
		}
	}
	return nil
}

func gone(ctx context.Context, s store.Store, key string) bool {
	_, err := s.Stat(ctx, key)
	return errors.Is(err, store.ErrNotFound)
}

func (r *Report) addCopy(key string, c copied) {
	elements := strings.Split(key, "/")
	if day, isData := strings.CutPrefix(path.Base(path.Dir(key)), hive.DateColumn+"="); isData {
		r.add(elements[1], day, c.rows, c.bytes)
	} else {
		r.add(elements[0], "-", 0, c.bytes)
	}
}

// clockSlack allows for two stores' clocks, and for a copy that took long.
const clockSlack = 6 * time.Hour

func differing(ctx context.Context, from, to store.Store, folder string) ([]original, error) {
	originals, err := from.List(ctx, folder, true)
	if err != nil {
		return nil, err
	}
	copies, err := to.List(ctx, folder, true)
	if err != nil {
		return nil, err
	}
	var news []original
	for _, object := range originals {
		at, found := slices.BinarySearchFunc(copies, object, func(a, b store.Object) int {
			return strings.Compare(a.Key, b.Key)
		})
		same := found && copies[at].Size == object.Size
		if same && mayBeReplaced(object.Key) && object.Modified.After(copies[at].Modified.Add(-clockSlack)) {
			same, err = sameEnding(ctx, from, to, object)
			if err != nil {
				return nil, err
			}
		}
		if !same {
			news = append(news, original{Object: object, replaces: found})
		}
	}
	return news, nil
}

func mayBeReplaced(key string) bool {
	holdsIt := func(summary string) bool { return strings.HasPrefix(key, hive.TableFolder(summary)) }
	return slices.ContainsFunc(SummaryTables, holdsIt)
}

// sameEnding compares footers, where a summary names the files that it was built from.
func sameEnding(ctx context.Context, from, to store.Store, object store.Object) (bool, error) {
	length := min(object.Size, 32<<10)
	ending, replica := make([]byte, length), make([]byte, length)
	_, err := store.RandomAccess(ctx, from, object.Key, object.Size).ReadAt(ending, object.Size-length)
	if err != nil {
		return false, err
	}
	_, err = store.RandomAccess(ctx, to, object.Key, object.Size).ReadAt(replica, object.Size-length)
	return bytes.Equal(ending, replica), err
}

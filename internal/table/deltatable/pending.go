package deltatable

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/appending"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

const (
	// Rows of further partitions go straight to files of their own.
	maxOpenFiles  = 8
	maxAdds       = 1000
	uploadsAtOnce = 16
)

// deltaDraft writes a file for each partition, and then commits them all.
// Uploads run side by side, but none outlives the call that started it.
type deltaDraft struct {
	*deltaSink
	ingested vector.Day
	retry    table.Retry
	style    table.Style
	format   func() (*datafile.Format, error)
	tableID  string // when the draft was begun; empty if there was no table

	// appending is a lock over the fields below, and the log, while writes run side by side. It is held across
	// requests, so it is a channel: testing/synctest cannot move its clock while a goroutine waits for a mutex.
	appending chan struct{}
	open      []*partitionFile
	rows      int64
	lease     lease

	mu    sync.Mutex // guards what the uploads set
	adds  []*delta.Add
	began time.Time // when the oldest of those was uploaded
}

type partitionFile struct {
	*appending.BufferedFile
	values []string
}

func (d *deltaDraft) Write(ctx context.Context, batch arrow.RecordBatch) (err error) {
	format, err := d.format()
	if err != nil {
		return err
	}
	uploads := d.newUploads(ctx)
	defer func() { err = cmp.Or(uploads.Wait(), err) }()
	for _, part := range partition(batch, vector.Sequence(nil, int(batch.NumRows())), d.Partitions) {
		group, err := format.Encode(batch, part.rows)
		if err != nil {
			return err
		}
		if err := d.append(uploads, format, part, group); err != nil {
			return err
		}
	}
	return nil
}

// append adds a row group to its partition's file, and starts an upload if the draft then holds too much.
func (d *deltaDraft) append(u uploads, format *datafile.Format, part *partitionRows, group *datafile.Group) error {
	d.appending <- struct{}{}
	defer func() { <-d.appending }()
	file, err := d.fileFor(format, part.values)
	if err != nil {
		return err
	}
	if err := file.Append(group); err != nil {
		return err
	}
	d.rows += int64(len(part.rows))
	if len(d.open) > maxOpenFiles || d.heldBytes() >= appending.DraftBytes {
		return u.start(file)
	}
	return nil
}

// fileFor returns a partition's open file, and opens one if need be.
func (d *deltaDraft) fileFor(format *datafile.Format, values []string) (*partitionFile, error) {
	for _, file := range d.open {
		if slices.Equal(file.values, values) {
			return file, nil
		}
	}
	buffer, err := appending.NewBufferedFile(format)
	if err != nil {
		return nil, err
	}
	file := &partitionFile{buffer, values}
	d.open = append(d.open, file)
	return file, nil
}

func (d *deltaDraft) heldBytes() (held int64) {
	for _, f := range d.open {
		held += f.Size()
	}
	return held
}

// uploads are those that one call of a draft has started. That call waits for them.
type uploads struct {
	*errgroup.Group
	ctx   context.Context // ends when one of them fails
	draft *deltaDraft
}

func (d *deltaDraft) newUploads(ctx context.Context) uploads {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(uploadsAtOnce)
	return uploads{group, ctx, d}
}

// start closes an open file, and begins its upload as soon as there is room for one more.
func (u uploads) start(file *partitionFile) error {
	d := u.draft
	d.open = slices.DeleteFunc(d.open, func(f *partitionFile) bool { return f == file })
	if err := errors.Join(u.ctx.Err(), file.Close(nil), d.takeLeaseIfOld(u.ctx)); err != nil {
		return err
	}
	u.Go(func() error { return d.upload(u.ctx, file) })
	return nil
}

func (d *deltaDraft) upload(ctx context.Context, file *partitionFile) error {
	chance.Yield(ctx, d.log.Store.URL(strings.Join(file.values, "/")))
	values := map[string]*string{}
	for i, name := range d.Partitions {
		values[name] = &file.values[i]
	}
	var key string
	var began time.Time
	err := d.retry(ctx, func() error {
		// Each attempt takes a new name, since an earlier attempt's file may be old by now.
		began, key = time.Now(), newFileKey(ctx, d.Partitions, values)
		return d.log.Store.Put(ctx, key, file.Content)
	})
	if err != nil {
		return err
	}
	add := addOf(newFile(key, values, d.ingested, d.style, file.Writer))
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.adds) == 0 || began.Before(d.began) {
		d.began = began
	}
	d.adds = append(d.adds, add)
	return nil
}

// oldest returns when the oldest uploaded file was begun, or the present if there is none.
func (d *deltaDraft) oldest() time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.adds) == 0 {
		return time.Now()
	}
	return d.began
}

func (d *deltaDraft) Due() bool {
	return len(d.adds) >= maxAdds || age(d.oldest()) > table.MaxDraftAge/3
}

// takeLeaseIfOld keeps a draft that is still uploading from going stale. It is needed only when
// a single request makes a great many files: otherwise the draft is committed when it is Due.
func (d *deltaDraft) takeLeaseIfOld(ctx context.Context) error {
	oldest := d.oldest()
	if d.lease.taken() || age(oldest) < table.MaxDraftAge/2 {
		return nil
	}
	wanted := newLease(ctx, oldest)
	_, err := d.commit(ctx, func(snapshot *delta.Snapshot) (*delta.Change, error) {
		if wanted.covers(snapshot, oldest) {
			return nil, nil
		}
		return &delta.Change{Operation: "LEASE FILES", Txns: map[string]int64{wanted.name: wanted.since}}, nil
	})
	d.lease = wanted
	return err
}

func (d *deltaDraft) Commit(ctx context.Context, step table.Step) (receipt table.Receipt, err error) {
	uploads := d.newUploads(ctx)
	for err == nil && len(d.open) > 0 {
		err = uploads.start(d.open[0])
	}
	if err := cmp.Or(uploads.Wait(), err); err != nil {
		return receipt, err
	}
	slices.SortFunc(d.adds, func(a, b *delta.Add) int { return strings.Compare(a.Path, b.Path) })
	for _, add := range d.adds {
		receipt.Files++
		receipt.Bytes += add.Size
	}
	change := &delta.Change{
		Operation: "WRITE", Parameters: map[string]string{"mode": "Append"}, Add: d.adds,
		Txns: map[string]int64{step.Writer: step.To},
		Metrics: map[string]int64{
			"numFiles": int64(receipt.Files), "numOutputRows": d.rows, "numOutputBytes": receipt.Bytes,
		},
	}
	maps.Copy(change.Txns, step.Also)
	if d.lease.taken() {
		change.Txns[d.lease.name] = released
		if err := d.retry(ctx, func() error { return d.checkPresent(ctx) }); err != nil {
			return receipt, err
		}
	}
	receipt.Conflicts, err = d.commit(ctx, func(snapshot *delta.Snapshot) (*delta.Change, error) {
		hasPosition := func(writer string) bool { return snapshot.Txns[writer].Version != 0 }
		position := snapshot.Txns[step.Writer].Version
		switch {
		case position == step.To:
			return nil, nil
		case position != step.From, slices.ContainsFunc(step.Unused, hasPosition):
			return nil, table.ErrMoved
		}
		return change, nil
	})
	return receipt, err
}

// checkPresent guards against other engines' vacuums, which know nothing of leases.
func (d *deltaDraft) checkPresent(ctx context.Context) error {
	objects, err := listOutsideLog(ctx, d.log.Store)
	if err != nil {
		return err
	}
	present := map[string]bool{}
	for _, object := range objects {
		present[delta.EncodePath(object.Key)] = true
	}
	if slices.ContainsFunc(d.adds, func(add *delta.Add) bool { return !present[add.Path] }) {
		return table.ErrStale
	}
	return nil
}

// commit makes a planned change, if the draft's files are still safe to name.
func (d *deltaDraft) commit(ctx context.Context, plan delta.Plan) (conflicts int, _ error) {
	guarded := func(snapshot *delta.Snapshot) (*delta.Change, error) {
		if d.tableID != "" && d.tableID != snapshot.Metadata.ID {
			return nil, table.ErrReplaced
		}
		change, err := plan(snapshot)
		if change == nil {
			return nil, err
		}
		oldest := d.oldest()
		if age(oldest) > table.MaxDraftAge && !d.lease.covers(snapshot, oldest) {
			return nil, table.ErrStale
		}
		change.Metadata, err = d.newMetadata(ctx)
		if err == nil && !snapshot.Exists() {
			// A vacuum spares files that are older than the table, and stores give times in whole seconds.
			change.Metadata.CreatedTime = new(oldest.Add(-time.Second).UnixMilli())
		}
		return change, err
	}
	err := d.retry(ctx, func() error {
		lost, err := d.log.Commit(ctx, guarded)
		conflicts += lost
		return err
	})
	return conflicts, err
}

// age is time.Since by the wall clock, which also runs while a machine is suspended.
func age(since time.Time) time.Duration { return time.Now().Round(0).Sub(since) }

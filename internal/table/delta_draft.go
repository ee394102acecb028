package lake

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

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
	sink     *DeltaSink
	ingested vector.Day
	retry    Retry
	columns  *arrow.Schema
	tableID  string // when the draft was begun; empty if there was no table

	open  []*partitionFile
	rows  int64
	lease lease

	mu    sync.Mutex // guards what the uploads set
	adds  []*delta.Add
	began time.Time // when the oldest of those was uploaded
}

type partitionFile struct {
	*bufferedFile
	values []string
}

// Row numbers are reused from batch to batch. One slice is kept, not one for each table.
var idleNumbers = make(chan []int32, 1)

func (d *deltaDraft) Write(ctx context.Context, batch arrow.RecordBatch) error {
	var numbers []int32
	select {
	case numbers = <-idleNumbers:
	default:
	}
	numbers = vector.Sequence(numbers, int(batch.NumRows()))
	defer func() {
		select {
		case idleNumbers <- numbers:
		default:
		}
	}()
	d.rows += batch.NumRows()
	return d.uploading(ctx, func(upload func(at int) error) error {
		for _, group := range partition(batch, numbers, d.sink.partitions) {
			at, err := d.fileFor(group.values)
			if err != nil {
				return err
			}
			if err := d.open[at].Write(batch, group.rows); err != nil {
				return err
			}
			if at < maxOpenFiles && d.heldBytes() < draftBytes {
				continue
			}
			if err := upload(at); err != nil {
				return err
			}
		}
		return nil
	})
}

// fileFor returns the place of a partition's file among the open ones, and opens it if need be.
func (d *deltaDraft) fileFor(values []string) (int, error) {
	at := slices.IndexFunc(d.open, func(f *partitionFile) bool { return slices.Equal(f.values, values) })
	if at >= 0 {
		return at, nil
	}
	file, err := newBufferedFile(d.columns)
	if err != nil {
		return 0, err
	}
	d.open = append(d.open, &partitionFile{file, values})
	return len(d.open) - 1, nil
}

func (d *deltaDraft) heldBytes() (held int64) {
	for _, f := range d.open {
		held += f.Size()
	}
	return held
}

// uploading runs work, which may start the upload of open files, and waits for those uploads.
func (d *deltaDraft) uploading(ctx context.Context, work func(upload func(at int) error) error) (err error) {
	uploads, ctx := errgroup.WithContext(ctx)
	uploads.SetLimit(uploadsAtOnce)
	defer func() {
		if failed := uploads.Wait(); failed != nil {
			err = failed
		}
	}()
	return work(func(at int) error {
		file := d.open[at]
		d.open = slices.Delete(d.open, at, at+1)
		if err := errors.Join(ctx.Err(), file.Close(nil), d.takeLeaseIfOld(ctx)); err != nil {
			return err
		}
		uploads.Go(func() error { return d.upload(ctx, file) })
		return nil
	})
}

func (d *deltaDraft) upload(ctx context.Context, file *partitionFile) error {
	chance.Yield(ctx, d.sink.table.Store.URL(strings.Join(file.values, "/")))
	values := map[string]*string{}
	for i, name := range d.sink.partitions {
		values[name] = &file.values[i]
	}
	var key string
	var began time.Time
	err := d.retry(ctx, func() error {
		// Each attempt takes a new name, since an earlier attempt's file may be old by now.
		began, key = time.Now(), NewFileKey(ctx, d.sink.partitions, values)
		return d.sink.table.Store.Put(ctx, key, file.content)
	})
	if err != nil {
		return err
	}
	add := NewAdd(key, values, map[string]*string{IngestDayTag: new(d.ingested.String())}, file.Writer)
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

func (d *deltaDraft) Due() bool { return len(d.adds) >= maxAdds || Age(d.oldest()) > MaxDraftAge/3 }

// takeLeaseIfOld keeps a draft that is still uploading from going stale. It is needed only when
// a single request makes a great many files: otherwise the draft is committed when it is Due.
func (d *deltaDraft) takeLeaseIfOld(ctx context.Context) error {
	oldest := d.oldest()
	if d.lease.taken() || Age(oldest) < MaxDraftAge/2 {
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

func (d *deltaDraft) Commit(ctx context.Context, step Step) (receipt Receipt, err error) {
	err = d.uploading(ctx, func(upload func(at int) error) error {
		for len(d.open) > 0 {
			if err := upload(0); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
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
		switch position := snapshot.Txns[step.Writer].Version; {
		case position == step.To:
			return nil, nil
		case position != step.From, slices.ContainsFunc(step.Unused, hasPosition):
			return nil, ErrMoved
		}
		return change, nil
	})
	return receipt, err
}

// checkPresent guards against other engines' vacuums, which know nothing of leases.
func (d *deltaDraft) checkPresent(ctx context.Context) error {
	objects, err := d.sink.table.Store.List(ctx, "", true)
	if err != nil {
		return err
	}
	present := map[string]bool{}
	for _, object := range objects {
		present[delta.EncodePath(object.Key)] = true
	}
	if slices.ContainsFunc(d.adds, func(add *delta.Add) bool { return !present[add.Path] }) {
		return ErrStale
	}
	return nil
}

// commit makes a planned change, if the draft's files are still safe to name.
func (d *deltaDraft) commit(ctx context.Context, plan delta.Plan) (conflicts int, _ error) {
	guarded := func(snapshot *delta.Snapshot) (*delta.Change, error) {
		if d.tableID != "" && d.tableID != snapshot.Metadata.ID {
			return nil, ErrReplaced
		}
		change, err := plan(snapshot)
		if change == nil {
			return nil, err
		}
		if oldest := d.oldest(); Age(oldest) > MaxDraftAge && !d.lease.covers(snapshot, oldest) {
			return nil, ErrStale
		}
		change.Metadata, err = d.sink.widened(ctx, snapshot)
		if err == nil && !snapshot.Exists() {
			// A vacuum spares files that are older than the table, and stores give times in whole seconds.
			change.Metadata.CreatedTime = new(d.oldest().Add(-time.Second).UnixMilli())
		}
		return change, err
	}
	err := d.retry(ctx, func() error {
		lost, err := d.sink.table.Commit(ctx, guarded)
		conflicts += lost
		return err
	})
	return conflicts, err
}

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

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/appending"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/digests"
)

const (
	// Rows of further partitions go straight to files of their own.
	maxOpenFiles  = 8
	maxAdds       = 1000
	uploadsAtOnce = 16
)

// pendingCommit writes a file for each partition, and then commits them all.
// Uploads run side by side, but none outlives the call that started it.
type pendingCommit struct {
	*deltaSink
	ingested vector.Day
	retry    table.Retry
	style    table.Style
	format   func() (*datafile.Format, error)
	tableID  string // when the pending commit was begun; empty if there was no table

	// appendLock guards the fields below, and the log, while writes run side by side. It is held across
	// requests, so it is a channel: testing/synctest cannot move its clock while a goroutine waits for a mutex.
	appendLock chan struct{}
	open       []*partitionFile
	rows       int64
	offeredAs  int64 // the last version that the commit has tried to take, or -1

	mu    sync.Mutex // guards what the uploads set
	adds  []*delta.Add
	began time.Time // when the oldest of those was uploaded
}

type partitionFile struct {
	*appending.BufferedFile
	values []string
}

func (p *pendingCommit) Write(ctx context.Context, batch arrow.RecordBatch) (err error) {
	format, err := p.format()
	if err != nil {
		return err
	}
	uploads := p.newUploads(ctx)
	defer func() { err = cmp.Or(uploads.Wait(), err) }()
	for _, part := range partition(batch, vector.Sequence(nil, int(batch.NumRows())), p.Partitions) {
		group, err := format.Encode(batch, part.rows)
		if err != nil {
			return err
		}
		if err := p.append(uploads, format, part, group); err != nil {
			return err
		}
	}
	return nil
}

// append adds a row group to its partition's file, and starts an upload if the pending commit then holds too much.
func (p *pendingCommit) append(u uploads, format *datafile.Format, part *partitionRows, group *datafile.Group) error {
	p.appendLock <- struct{}{}
	defer func() { <-p.appendLock }()
	file, err := p.fileFor(format, part.values)
	if err != nil {
		return err
	}
	if err := file.Append(group); err != nil {
		return err
	}
	p.rows += int64(len(part.rows))
	if len(p.open) > maxOpenFiles || p.heldBytes() >= appending.PendingBytes {
		return u.start(file)
	}
	return nil
}

// fileFor returns a partition's open file, and opens one if need be.
func (p *pendingCommit) fileFor(format *datafile.Format, values []string) (*partitionFile, error) {
	for _, file := range p.open {
		if slices.Equal(file.values, values) {
			return file, nil
		}
	}
	buffer, err := appending.NewBufferedFile(format)
	if err != nil {
		return nil, err
	}
	file := &partitionFile{buffer, values}
	p.open = append(p.open, file)
	return file, nil
}

func (p *pendingCommit) heldBytes() (held int64) {
	for _, f := range p.open {
		held += f.Size()
	}
	return held
}

// uploads are those that one call of a pending commit has started. That call waits for them.
type uploads struct {
	*errgroup.Group
	ctx     context.Context // ends when one of them fails
	pending *pendingCommit
}

func (p *pendingCommit) newUploads(ctx context.Context) uploads {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(uploadsAtOnce)
	return uploads{group, ctx, p}
}

// start closes an open file, and begins its upload as soon as there is room for one more.
func (u uploads) start(file *partitionFile) error {
	p := u.pending
	p.open = slices.DeleteFunc(p.open, func(f *partitionFile) bool { return f == file })
	if err := errors.Join(u.ctx.Err(), file.Close(nil)); err != nil {
		return err
	}
	u.Go(func() error { return p.upload(u.ctx, file) })
	return nil
}

func (p *pendingCommit) upload(ctx context.Context, file *partitionFile) error {
	chance.Yield(ctx, p.log.Store.URL(strings.Join(file.values, "/")))
	values := map[string]*string{}
	for i, name := range p.Partitions {
		values[name] = &file.values[i]
	}
	var key string
	var began time.Time
	err := p.retry(ctx, func() error {
		// Each attempt takes a new name, since an earlier attempt's file may be old by now.
		began, key = time.Now(), newFileKey(ctx, p.Partitions, values)
		return p.log.Store.Put(ctx, key, file.Content)
	})
	if err != nil {
		return err
	}
	add := addOf(newFile(key, values, p.ingested, p.style, file.Writer))
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.adds) == 0 || began.Before(p.began) {
		p.began = began
	}
	p.adds = append(p.adds, add)
	return nil
}

// oldest returns when the oldest uploaded file was begun, or the present if there is none.
func (p *pendingCommit) oldest() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.adds) == 0 {
		return time.Now()
	}
	return p.began
}

func (p *pendingCommit) Due() bool {
	return len(p.adds) >= maxAdds || age(p.oldest()) > table.MaxPendingAge/3
}

func (p *pendingCommit) Commit(ctx context.Context, step table.Step) (receipt table.Receipt, err error) {
	search := p.digests.NewSearch(step.Requests, step.Window)
	defer func() {
		if errors.As(err, new(*table.RepeatError)) {
			p.forecast.refused()
			p.deleteUploads(ctx)
		} else if err == nil {
			p.forecast.landed()
		}
	}()
	if p.forecast.expectsRepeats() {
		if err := p.retry(ctx, func() error { return p.searchEarly(ctx, step, search) }); err != nil {
			return receipt, err
		}
	}
	uploads := p.newUploads(ctx)
	for err == nil && len(p.open) > 0 {
		err = uploads.start(p.open[0])
	}
	if err := cmp.Or(uploads.Wait(), err); err != nil {
		return receipt, err
	}
	slices.SortFunc(p.adds, func(a, b *delta.Add) int { return strings.Compare(a.Path, b.Path) })
	for _, add := range p.adds {
		receipt.Files++
		receipt.Bytes += add.Size
	}
	receipt.Conflicts, err = p.commit(ctx, func(snapshot *delta.Snapshot) (*delta.Change, error) {
		if isDue, err := p.isDue(ctx, step); !isDue {
			return nil, err
		}
		if err := p.checkNoRepeat(ctx, search); err != nil {
			return nil, err
		}
		p.offeredAs = snapshot.Version + 1
		return p.change(step, receipt), nil
	})
	receipt.Window = search.Window()
	return receipt, err
}

// isDue reports whether the table is at a step's start. If it is at the step's end instead, that is no error.
func (p *pendingCommit) isDue(ctx context.Context, step table.Step) (bool, error) {
	position, err := p.Position(ctx, step.Writer)
	if err != nil || position == step.To {
		return false, err
	}
	if position != step.From {
		return false, table.ErrMoved
	}
	for _, writer := range step.Unused {
		if position, err := p.Position(ctx, writer); err != nil || position != 0 {
			return false, cmp.Or(err, table.ErrMoved)
		}
	}
	return true, nil
}

func (p *pendingCommit) change(step table.Step, written table.Receipt) *delta.Change {
	txns := map[string]int64{step.Writer: step.To}
	maps.Copy(txns, step.Also)
	maps.Copy(txns, p.digests.Txns(len(step.Requests) > 0))
	return &delta.Change{
		Operation: "WRITE", Parameters: map[string]string{"mode": "Append"},
		Add: p.adds, Txns: txns, Info: digests.Info(step.Requests),
		Metrics: map[string]int64{
			"numFiles": int64(written.Files), "numOutputRows": p.rows, "numOutputBytes": written.Bytes,
		},
	}
}

// commit makes a planned change, if the pending commit's files are still safe to name.
func (p *pendingCommit) commit(ctx context.Context, plan delta.Plan) (conflicts int, _ error) {
	guarded := func(snapshot *delta.Snapshot) (*delta.Change, error) {
		if p.tableID != "" && p.tableID != snapshot.Metadata.ID {
			return nil, table.ErrReplaced
		}
		change, err := plan(snapshot)
		if change == nil {
			return nil, err
		}
		oldest := p.oldest()
		if age(oldest) > table.MaxPendingAge {
			return nil, table.ErrStale
		}
		change.Metadata, err = p.newMetadata(ctx)
		if err == nil && !snapshot.Exists() {
			// A vacuum spares files that are older than the table, and stores give times in whole seconds.
			change.Metadata.CreatedTime = new(oldest.Add(-time.Second).UnixMilli())
		}
		return change, err
	}
	err := p.retry(ctx, func() error {
		lost, err := p.log.Commit(ctx, guarded)
		conflicts += lost
		return err
	})
	return conflicts, err
}

// age is time.Since by the wall clock, which also runs while a machine is suspended.
func age(since time.Time) time.Duration { return time.Now().Round(0).Sub(since) }

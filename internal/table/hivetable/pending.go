package hivetable

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/appending"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
)

// archiveDraft builds the one file of a commit to an archive.
type archiveDraft struct {
	*archiveSink
	ingested vector.Day
	retry    table.Retry
	format   func() (*datafile.Format, error)

	mu   sync.Mutex // guards the file while writes run side by side
	file *appending.BufferedFile
}

func (d *archiveDraft) Write(_ context.Context, batch arrow.RecordBatch) error {
	format, err := d.format()
	if err != nil {
		return err
	}
	group, err := format.Encode(batch, nil)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.file == nil {
		d.file, err = appending.NewBufferedFile(format)
	}
	if err != nil {
		return err
	}
	return d.file.Append(group)
}

func (d *archiveDraft) Due() bool { return d.file != nil && d.file.Size() >= 2*appending.DraftBytes }

const maxNameConflicts = 10

func (d *archiveDraft) Commit(ctx context.Context, step table.Step) (receipt table.Receipt, _ error) {
	if d.file == nil {
		return receipt, nil
	}
	notes := ArchiveNotes(d.Schema, d.file.Stats())
	notes[plainStringsNote] = fmt.Sprint(d.PlainStrings)
	notes[writerNote] = step.Writer
	notes[afterNote] = fmt.Sprint(step.From)
	notes[lastNote] = fmt.Sprint(step.To)
	if err := d.file.Close(notes); err != nil {
		return receipt, err
	}
	receipt.Files, receipt.Bytes = 1, d.file.Size()
	err := d.retry(ctx, func() error {
		for range maxNameConflicts {
			// Writers that picked one name at the same moment pick different ones next.
			err := d.attempt(ctx, step, receipt.Conflicts%100_000)
			if !errors.Is(err, store.ErrExists) {
				return err
			}
			receipt.Conflicts++
		}
		return errors.New("other writers took each file name first")
	})
	return receipt, err
}

// attempt returns store.ErrExists if the name that it tried is taken.
func (d *archiveDraft) attempt(ctx context.Context, step table.Step, index int) error {
	if d.Shared { // Another process may have made them since they were listed.
		d.mayExist[step.Writer] = true
		d.mayExist[claimKey(step.Writer, 0)] = true
	}
	mark, err := d.resolve(ctx, step.Writer)
	if err != nil {
		return err
	}
	if mark.Position != step.To {
		if mark.Position != step.From {
			return table.ErrMoved
		}
		if err := d.reserveName(ctx, step.Writer, &mark, index); err != nil {
			return err
		}
		if err := d.root.Create(ctx, mark.Next, d.file.Content); err != nil {
			return err
		}
	}
	// From here on the position no longer depends on a file that retention will delete.
	if err := d.save(ctx, step.Writer, bookmark{Position: step.To}); err != nil || !d.Announce {
		return err
	}
	return d.root.Put(ctx, d.announcement(step.Writer), store.Bytes(fmt.Append(nil, step.To)))
}

// reserveName sets the name for the draft's file, and saves it where the next attempt will find it.
func (d *archiveDraft) reserveName(ctx context.Context, writer string, mark *bookmark, index int) error {
	if d.Shared {
		return d.claim(ctx, writer, mark, index)
	}
	if !d.isOfItsDay(mark.Next) {
		mark.Next = hive.FileKey(d.folder, d.ingested, time.Now(), index)
	}
	return d.save(ctx, writer, *mark)
}

func (d *archiveDraft) isOfItsDay(key string) bool {
	return strings.HasPrefix(key, hive.DayFolder(d.folder, d.ingested))
}

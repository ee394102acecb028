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

// pendingCommit builds the one file of a commit to a Hive table.
type pendingCommit struct {
	*hiveSink
	ingested vector.Day
	retry    table.Retry
	format   func() (*datafile.Format, error)

	mu   sync.Mutex // guards the file while writes run side by side
	file *appending.BufferedFile
}

func (p *pendingCommit) Write(_ context.Context, batch arrow.RecordBatch) error {
	format, err := p.format()
	if err != nil {
		return err
	}
	group, err := format.Encode(batch, nil)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.file == nil {
		p.file, err = appending.NewBufferedFile(format)
	}
	if err != nil {
		return err
	}
	return p.file.Append(group)
}

func (p *pendingCommit) Due() bool { return p.file != nil && p.file.Size() >= 2*appending.PendingBytes }

const maxNameConflicts = 10

func (p *pendingCommit) Commit(ctx context.Context, step table.Step) (receipt table.Receipt, _ error) {
	if p.file == nil {
		return receipt, nil
	}
	notes := FooterNotes(p.Schema, p.file.Stats())
	notes[plainStringsNote] = fmt.Sprint(p.PlainStrings)
	notes[writerNote] = step.Writer
	notes[afterNote] = fmt.Sprint(step.From)
	notes[lastNote] = fmt.Sprint(step.To)
	if err := p.file.Close(notes); err != nil {
		return receipt, err
	}
	receipt.Files, receipt.Bytes = 1, p.file.Size()
	err := p.retry(ctx, func() error {
		for range maxNameConflicts {
			// Writers that picked one name at the same moment pick different ones next.
			err := p.attempt(ctx, step, receipt.Conflicts%100_000)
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
func (p *pendingCommit) attempt(ctx context.Context, step table.Step, index int) error {
	if p.Shared { // Another process may have made them since they were listed.
		p.mayExist[step.Writer] = true
		p.mayExist[claimKey(step.Writer, 0)] = true
	}
	mark, err := p.resolve(ctx, step.Writer)
	if err != nil {
		return err
	}
	if mark.Position != step.To {
		if mark.Position != step.From {
			return table.ErrMoved
		}
		if err := p.reserveName(ctx, step.Writer, &mark, index); err != nil {
			return err
		}
		if err := p.root.Create(ctx, mark.Next, p.file.Content); err != nil {
			return err
		}
	}
	// From here on the position no longer depends on a file that retention will delete.
	if err := p.save(ctx, step.Writer, bookmark{Position: step.To}); err != nil || !p.Announce {
		return err
	}
	return p.root.Put(ctx, p.announcement(step.Writer), store.Bytes(fmt.Append(nil, step.To)))
}

// reserveName sets the name for the pending commit's file, and saves it where the next attempt will find it.
func (p *pendingCommit) reserveName(ctx context.Context, writer string, mark *bookmark, index int) error {
	if p.Shared {
		return p.claim(ctx, writer, mark, index)
	}
	if !p.isOfItsDay(mark.Next) {
		mark.Next = hive.FileKey(p.folder, p.ingested, time.Now(), index)
	}
	return p.save(ctx, writer, *mark)
}

func (p *pendingCommit) isOfItsDay(key string) bool {
	return strings.HasPrefix(key, hive.DayFolder(p.folder, p.ingested))
}

package backfill

import (
	"context"
	"errors"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

const (
	rowMemory  = 32 << 20
	commitRows = 1_000_000
	maxRuns    = 1000
)

// target collects the next commit of one table.
type target struct {
	ingest.Table
	marks  marks
	resume int64 // the last message of the present file that the table has

	rows        *rows.Converter
	committer   ingest.Committer
	day         vector.Day
	runs        []run
	waiting     map[hash]bool // the messages of those runs
	waitingRows int64

	own      map[int][]run // what this import has committed, by file
	imported int64
}

// add converts a message, and reports whether it gave any rows.
func (t *target) add(ctx context.Context, file int, m message, r *request.Request) (added bool, _ error) {
	day := vector.DayOf(r.Time)
	if day != t.day || t.waitingRows >= commitRows || t.committer.Due() {
		if err := t.commit(ctx); err != nil {
			return false, err
		}
		t.day = day
	}
	rowsBefore := t.waitingRows
	for skip, done := 0, false; !done; {
		held := t.rows.Rows()
		skip, done = t.rows.Append(r, skip, rowMemory)
		t.waitingRows += int64(t.rows.Rows() - held)
		if t.waitingRows > rowsBefore {
			t.extendRun(file, m)
		}
		if !done {
			if err := t.write(ctx); err != nil {
				return false, err
			}
		}
	}
	return t.waitingRows > rowsBefore, nil
}

func (t *target) extendRun(file int, m message) {
	if len(t.runs) == 0 || t.runs[len(t.runs)-1].file != file {
		t.runs = append(t.runs, run{file: file, first: m.hash, firstNumber: m.number})
	}
	current := &t.runs[len(t.runs)-1]
	current.last, current.lastNumber = m.hash, m.number
	t.waiting[m.hash] = true
}

func (t *target) write(ctx context.Context) error {
	if t.rows.Rows() == 0 {
		return nil
	}
	defer t.rows.Reset()
	return t.committer.Write(ctx, t.day, t.rows.Batch())
}

// endFile commits if the next file's run would not fit.
func (t *target) endFile(ctx context.Context) error {
	if t.Sink.State().OnePosition || len(t.runs) >= maxRuns {
		return t.commit(ctx)
	}
	return nil
}

func (t *target) commit(ctx context.Context) error {
	if len(t.runs) == 0 {
		return nil
	}
	if err := t.write(ctx); err != nil {
		return err
	}
	step, err := t.marks.prepare(ctx, t.runs, t.waiting)
	if err != nil {
		return err
	}
	if _, err := t.committer.Commit(ctx, step); err != nil {
		return err
	}
	for _, r := range t.runs {
		t.own[r.file] = append(t.own[r.file], r)
	}
	t.imported += t.waitingRows
	t.discard()
	return errors.Join(t.committer.Sink.Tidy(ctx), t.committer.Sink.Wait())
}

// discard forgets what waits.
func (t *target) discard() {
	t.rows.Reset()
	t.committer.Discard()
	clear(t.waiting)
	t.runs, t.waitingRows = nil, 0
}

// committedHere reports whether it was this import that committed a message.
func (t *target) committedHere(file int, number int64) bool {
	holds := func(r run) bool { return r.firstNumber <= number && number <= r.lastNumber }
	return slices.ContainsFunc(t.own[file], holds)
}

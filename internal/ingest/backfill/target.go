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
	cutoff cutoff // this import leaves out the records from before

	resume     int64     // the last message of the present file that the table has, at least in part
	stretches  []stretch // what it lacks of those
	lastMarked stretch   // that of resume

	rows        *rows.Converter
	committer   ingest.Committer
	day         vector.Day
	runs        []run
	waiting     map[hash]bool // the messages of those runs
	waitingRows int64
	leftOut     bool // some of their records

	own      map[int][]run // what this import has committed, by file
	imported int64
}

// add converts what the table lacks of a message, and counts the rows and the records that were too old.
func (t *target) add(
	ctx context.Context, file int, m message, r *request.Request, lacking stretch,
) (added, expired int64, err error) {
	day := vector.DayOf(r.Time)
	if !t.continuesRun(file, lacking) {
		err = t.endRun(ctx)
	}
	if err == nil && (day != t.day || t.waitingRows >= commitRows || t.committer.Due()) {
		err = t.commit(ctx)
	}
	t.day = day
	t.rows.Picks = func(record *request.Record) bool {
		at := cutoff(record.EventMicros())
		if at < min(t.cutoff, lacking.before) {
			expired++
		}
		return t.cutoff <= at && at < lacking.before
	}
	for skip, done := 0, false; !done && err == nil; {
		held := t.rows.Rows()
		skip, done = t.rows.Append(r, skip, rowMemory)
		added += int64(t.rows.Rows() - held)
		if !done {
			err = t.write(ctx)
		}
	}
	if added+expired > 0 || lacking.before != untouched {
		t.extendRun(file, m, lacking, added)
		t.leftOut = t.leftOut || expired > 0
	}
	return added, expired, err
}

func (t *target) continuesRun(file int, of stretch) bool {
	return len(t.runs) > 0 && t.runs[len(t.runs)-1].file == file && t.runs[len(t.runs)-1].of == of.run
}

func (t *target) extendRun(file int, m message, of stretch, rows int64) {
	h := of.hashOf(m.hash)
	if !t.continuesRun(file, of) {
		t.runs = append(t.runs, run{file: file, first: h, firstNumber: m.number, of: of.run})
	}
	current := &t.runs[len(t.runs)-1]
	current.last, current.lastNumber = h, m.number
	current.messages = append(current.messages, h)
	current.rows += rows
	t.waiting[h] = true
	t.waitingRows += rows
}

func (t *target) write(ctx context.Context) error {
	if t.rows.Rows() == 0 {
		return nil
	}
	defer t.rows.Reset()
	return t.committer.Write(ctx, t.day, t.rows.Batch())
}

// endRun commits if another run would not fit. A run that gave no rows leaves no marks.
func (t *target) endRun(ctx context.Context) error {
	if last := len(t.runs) - 1; last >= 0 && t.runs[last].rows == 0 {
		for _, h := range t.runs[last].messages {
			delete(t.waiting, h)
		}
		t.runs = t.runs[:last]
	}
	if t.Sink.State().OnePosition || len(t.runs) >= maxRuns {
		return t.commit(ctx)
	}
	return nil
}

func (t *target) commit(ctx context.Context) error {
	if t.waitingRows == 0 {
		return nil
	}
	if err := t.write(ctx); err != nil {
		return err
	}
	from := whole
	if t.leftOut {
		from = t.cutoff
	}
	step, err := t.marks.prepare(ctx, t.runs, from)
	if err != nil {
		return err
	}
	if _, err := t.committer.Commit(ctx, step); err != nil {
		return err
	}
	for _, r := range t.runs {
		r.messages = nil
		t.own[r.file] = append(t.own[r.file], r)
	}
	t.imported += t.waitingRows
	t.discard()
	return errors.Join(t.committer.Sink.AfterCommit(ctx), t.committer.Sink.Wait())
}

// discard forgets what waits.
func (t *target) discard() {
	t.rows.Reset()
	t.committer.Discard()
	clear(t.waiting)
	t.runs, t.waitingRows, t.leftOut = nil, 0, false
}

// committedHere reports whether it was this import that committed a message.
func (t *target) committedHere(file int, number int64) bool {
	holds := func(r run) bool { return r.firstNumber <= number && number <= r.lastNumber }
	return slices.ContainsFunc(t.own[file], holds)
}

package backfill

import (
	"context"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

const (
	rowMemory  = 32 << 20
	commitRows = 1_000_000
	maxRuns    = 1000
)

// table collects the next commit of one table.
type table struct {
	settings.BuiltTable
	marks  marks
	oneRun bool  // a commit can mark only one
	resume int64 // the last message of the present file that the table has

	rows        *rows.Converter
	draft       lake.Draft
	day         vector.Day
	runs        []run
	waiting     map[hash]bool // the messages of those runs
	waitingRows int64

	own      map[int][]run // what this import has committed, by file
	imported int64
}

// add converts a message, and reports whether it gave any rows.
func (t *table) add(ctx context.Context, file int, m message, r *request.Request) (added bool, _ error) {
	day := vector.DayOf(r.Time)
	if t.draft == nil || day != t.day || t.waitingRows >= commitRows || t.draft.Due() {
		if err := t.commit(ctx); err != nil {
			return false, err
		}
		t.draft, t.day, t.waiting = t.Sink.Draft(day, lake.Briefly), day, map[hash]bool{}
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

func (t *table) extendRun(file int, m message) {
	if len(t.runs) == 0 || t.runs[len(t.runs)-1].file != file {
		t.runs = append(t.runs, run{file: file, first: m.hash, firstNumber: m.number})
	}
	current := &t.runs[len(t.runs)-1]
	current.last, current.lastNumber = m.hash, m.number
	t.waiting[m.hash] = true
}

func (t *table) write(ctx context.Context) error {
	if t.rows.Rows() == 0 {
		return nil
	}
	defer t.rows.Reset()
	return t.draft.Write(ctx, t.rows.Batch())
}

// endFile commits if the next file's run would not fit.
func (t *table) endFile(ctx context.Context) error {
	if t.oneRun || len(t.runs) >= maxRuns {
		return t.commit(ctx)
	}
	return nil
}

func (t *table) commit(ctx context.Context) error {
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
	if _, err := t.draft.Commit(ctx, step); err != nil {
		return err
	}
	for _, r := range t.runs {
		t.own[r.file] = append(t.own[r.file], r)
	}
	t.imported += t.waitingRows
	t.discard()
	return t.Sink.Tidy(ctx)
}

// discard forgets what waits.
func (t *table) discard() {
	t.rows.Reset()
	t.draft, t.runs, t.waiting, t.waitingRows = nil, nil, nil, 0
}

// committedHere reports whether it was this import that committed a message.
func (t *table) committedHere(file int, number int64) bool {
	return slices.ContainsFunc(t.own[file], func(r run) bool { return r.firstNumber <= number && number <= r.lastNumber })
}

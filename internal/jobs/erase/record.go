package erase

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/table/rewriter"
)

// record is an erasure's audit log, in the lake. It has the form of the archival job's, and this is version 1 of it.
// It is written before the first row goes, and again after each table, so that even a killed run leaves one.
//
// It holds no value of the condition. That is why it names a table that failed without the error, which may quote one.
type record struct {
	key      string
	started  time.Time
	finished time.Time
	status   string
	lines    []string
}

func (e *Erasure) beginRecord(ctx context.Context) (err error) {
	e.record = &record{started: time.Now().UTC(), status: "unfinished"}
	for _, t := range e.Targets {
		if t.Found.Dropped > 0 {
			e.record.add("found", t, t.Found)
		}
	}
	workspace, text := cmp.Or(e.Workspace, archive.DefaultWorkspace), e.recordText()
	e.record.key, err = archive.CreateAuditLog(ctx, e.Lake, hive.ErasureLogs, workspace, e.record.started, text)
	if err == nil {
		e.RecordURL = e.Lake.URL(e.record.key)
	}
	return err
}

func (r *record) add(what string, t *Target, counts rewriter.Revised) {
	const line = "%s: location=%s table=%s files=%d rows=%d"
	r.lines = append(r.lines, fmt.Sprintf(line, what, t.Location(), t.Name, counts.Files, counts.Dropped))
}

// addToRecord must succeed before a copy of the table is erased. See archive.Job.checkNotErased.
func (e *Erasure) addToRecord(ctx context.Context, t *Target) error {
	if t.Erased.Files == 0 && t.Found.Files == 0 {
		return nil
	}
	e.record.add("deleted", t, t.Erased)
	return e.saveRecord(ctx)
}

func (e *Erasure) endRecord(ctx context.Context, failure error) error {
	if ctx.Err() != nil {
		return nil // It stays unfinished.
	}
	r := e.record
	r.status, r.finished = "succeeded", time.Now().UTC()
	if failure != nil {
		r.status = "failed"
	}
	for _, t := range e.Targets {
		if t.Purged {
			r.lines = append(r.lines, fmt.Sprintf("purged: location=%s table=%s", t.Location(), t.Name))
		}
		if t.Err != nil {
			r.lines = append(r.lines, fmt.Sprintf("failed: location=%s table=%s", t.Location(), t.Name))
		}
	}
	for _, f := range e.held {
		r.lines = append(r.lines, "left: file="+f.url)
	}
	return e.saveRecord(ctx)
}

func (e *Erasure) saveRecord(ctx context.Context) error {
	if err := e.Lake.Put(ctx, e.record.key, store.Bytes([]byte(e.recordText()))); err != nil {
		return fmt.Errorf("the erasure's record: %w", err)
	}
	return nil
}

func (e *Erasure) recordText() string {
	var b strings.Builder
	r := e.record
	fmt.Fprintf(&b, "job: %s\nversion: 1\nstatus: %s\n", hive.ErasureLogs, r.status)
	fmt.Fprintf(&b, "condition: %s\nstarted: %s\n", e.Condition.Describe(), r.started.Format(time.RFC3339))
	if !r.finished.IsZero() {
		fmt.Fprintf(&b, "finished: %s\n", r.finished.Format(time.RFC3339))
	}
	var rows int64
	for _, t := range e.Targets {
		rows += t.Erased.Dropped
	}
	fmt.Fprintf(&b, "rows: %d\n", rows)
	for _, line := range r.lines {
		fmt.Fprintln(&b, line)
	}
	return b.String()
}

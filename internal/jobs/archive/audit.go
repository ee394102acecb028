package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
)

// DefaultWorkspace is that of a job for which none is set.
const DefaultWorkspace = "default"

// archivalLogs is the kind of the archival job's audit logs.
const archivalLogs = "archival"

// Report is what a job did. Its text is the job's audit log.
type Report struct {
	Kind, Workspace   string
	From, To          string
	Started, Finished time.Time
	Lines             []ReportLine
	Warnings          []string
	Errors            []error
}

// ReportLine counts what was written for one day of one table.
type ReportLine struct {
	Table, Day         string
	Files, Rows, Bytes int64
}

func newReport(kind, workspace string, from, to store.Store) *Report {
	return &Report{Kind: kind, Workspace: workspace, From: from.URL(""), To: to.URL(""), Started: time.Now().UTC()}
}

func (r *Report) add(table, day string, rows, bytes int64) {
	at := slices.IndexFunc(r.Lines, func(l ReportLine) bool { return l.Table == table && l.Day == day })
	if at < 0 {
		at = len(r.Lines)
		r.Lines = append(r.Lines, ReportLine{Table: table, Day: day})
	}
	r.Lines[at].add(ReportLine{Files: 1, Rows: rows, Bytes: bytes})
}

func (l *ReportLine) add(more ReportLine) {
	l.Files += more.Files
	l.Rows += more.Rows
	l.Bytes += more.Bytes
}

func (r *Report) warn(text string) {
	if !slices.Contains(r.Warnings, text) {
		r.Warnings = append(r.Warnings, text)
	}
}

func (r *Report) fail(err error) {
	if err != nil {
		r.Errors = append(r.Errors, err)
	}
}

// Total adds up the lines.
func (r *Report) Total() (total ReportLine) {
	for _, line := range r.Lines {
		total.add(line)
	}
	return total
}

func (r *Report) String() string {
	status := "succeeded"
	if len(r.Errors) > 0 {
		status = "failed"
	}
	var b strings.Builder
	total := r.Total()
	fmt.Fprintf(&b, "job: %s\nstatus: %s\nworkspace: %s\nfrom: %s\nto: %s\n", r.Kind, status, r.Workspace, r.From, r.To)
	fmt.Fprintf(&b, "started: %s\nfinished: %s\n", r.Started.Format(time.RFC3339), r.Finished.Format(time.RFC3339))
	fmt.Fprintf(&b, "files: %d\nrows: %d\nbytes: %d\n", total.Files, total.Rows, total.Bytes)
	for _, l := range r.Lines {
		fmt.Fprintf(&b, "wrote: table=%s day=%s files=%d rows=%d bytes=%d\n", l.Table, l.Day, l.Files, l.Rows, l.Bytes)
	}
	for _, warning := range r.Warnings {
		fmt.Fprintf(&b, "warning: %s\n", warning)
	}
	for _, err := range r.Errors {
		fmt.Fprintf(&b, "error: %s\n", strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return b.String()
}

// finish writes the audit log to the first store that takes it, and returns the job's errors.
func (r *Report) finish(ctx context.Context, stores ...store.Store) error {
	r.Finished = time.Now().UTC()
	// A job that was interrupted is logged too, but does not hold up a stop for long.
	writing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, cancel) })()
	var err error
	for _, s := range stores {
		_, err = CreateAuditLog(writing, s, r.Kind, r.Workspace, r.Started, r.String())
		if err == nil {
			return errors.Join(r.Errors...)
		}
	}
	return errors.Join(append(r.Errors, fmt.Errorf("audit log: %w", err))...)
}

// CreateAuditLog stores a job's log under a name that is free, and returns its key.
func CreateAuditLog(
	ctx context.Context, s store.Store, kind, workspace string, started time.Time, text string,
) (key string, err error) {
	// Names count in seconds, and another job may have begun in the same one.
	for late := range 100 {
		key = hive.AuditKey(kind, workspace, started.Add(time.Duration(late)*time.Second))
		err = s.Create(ctx, key, store.Bytes([]byte(text)))
		if !errors.Is(err, store.ErrExists) {
			break
		}
	}
	return key, err
}

// Package backfill imports files of OTLP into a lake, once however often, and by however
// many processes at a time, it is run.
//
// What was imported is known by content, not by name. Each message has a hash that also
// covers all before it in its file. So a file that was renamed or cut short adds nothing,
// and one that has grown, was mended, or was imported only in part adds just the rest.
// marks.go tells how a table remembers those hashes, and retention.go how it remembers a part of a message.
package backfill

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/otlpfile"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Importer imports files. Rows of several may share a commit.
type Importer struct {
	// Signal, if set, is that of protobuf files.
	Signal *request.Signal
	// Stream is the one that the requests count as coming from.
	Stream request.Stream
	// Progress, if set, is told how many bytes of a file have been read.
	Progress func(file int, read int64)
	// LeftOut, if set, is told where a file has a member that OTLP has no place for.
	LeftOut func(file string, line int, what string)
	// Expiring, if set, is told of each message with records that are left out as older than a table's retention.
	Expiring func(table string, retention time.Duration)
	// IgnoreRetention stores those records too.
	IgnoreRetention bool

	stamper *request.Stamper
	tables  []*target
}

// New returns an importer for some tables of a lake, whose sinks must be Shared. Report is told of each problem.
func New(ctx context.Context, root store.Store, tables []ingest.Table, report func(string, rows.Problem)) *Importer {
	im := &Importer{stamper: request.NewStamper(ctx)}
	for _, t := range tables {
		im.tables = append(im.tables, &target{
			Table: t, own: map[int][]run{}, waiting: map[hash]bool{},
			committer: ingest.Committer{Sink: t.Sink, Retry: table.RetryAFewTimes},
			marks:     marks{sink: t.Sink, lists: store.Sub(root, table.StateFolder+"imported/"+t.Name)},
			rows:      rows.NewConverter(t.Layout, func(p rows.Problem) { report(t.Name, p) }),
		})
	}
	return im
}

// File is a file to import. It may be opened more than once.
type File struct {
	Name string
	Open func() (content *io.SectionReader, release func(), err error)
}

// Outcome counts a file's messages.
type Outcome struct {
	Stored  int64 // by this run
	Known   int64 // imported before, or by another process meanwhile
	Ignored int64 // empty, or taken by no table
	Expired int64 // wholly older than the retention
	// ExpiredRecords counts the records that were left out for that, once for each table.
	ExpiredRecords int64
	// Fault is why the file could not be opened, or else a *BrokenError. It stops no other file.
	Fault error
}

// BrokenError says where a file stopped making sense. The messages before are stored.
type BrokenError struct {
	Name  string
	Line  int
	Cause error
}

func (e *BrokenError) Error() string { return fmt.Sprintf("%s:%d: %v", e.Name, e.Line, e.Cause) }

// Run imports the files. After an error, running it again goes on from the last commit.
func (im *Importer) Run(ctx context.Context, files []File) ([]Outcome, error) {
	for _, t := range im.tables {
		t.cutoff = cutoffOf(t.Layout.Retention)
		if im.IgnoreRetention {
			t.cutoff = whole
		}
	}
	outcomes := make([]Outcome, len(files))
	for first := 0; ; {
		at, err := im.runFrom(ctx, files, first, outcomes)
		if !errors.Is(err, table.ErrMoved) {
			return outcomes, err
		}
		// Another import has stored some of the same messages. Drop what waits, and look again.
		first = at
		for _, t := range im.tables {
			if len(t.runs) > 0 {
				first = min(first, t.runs[0].file)
			}
			t.discard()
		}
	}
}

// runFrom imports the files from first on, and returns the one at which it stopped.
func (im *Importer) runFrom(ctx context.Context, files []File, first int, outcomes []Outcome) (at int, err error) {
	if err := im.eachTable(func(t *target) error { return t.Sink.Open(ctx) }); err != nil {
		return first, err
	}
	for at = first; at < len(files); at++ {
		outcomes[at], err = im.importFile(ctx, at, files[at])
		if err != nil {
			return at, fmt.Errorf("importing %s: %w", files[at].Name, err)
		}
	}
	return at, im.eachTable(func(t *target) error { return t.commit(ctx) })
}

func (im *Importer) eachTable(visit func(*target) error) error {
	for _, t := range im.tables {
		if err := visit(t); err != nil {
			return fmt.Errorf("table %s: %w", t.Name, err)
		}
	}
	return nil
}

// importFile reads a file twice: to see how much of it each table has, and to add the rest.
func (im *Importer) importFile(ctx context.Context, index int, f File) (outcome Outcome, _ error) {
	content, release, err := f.Open()
	if err != nil {
		return Outcome{Fault: err}, nil
	}
	defer release()
	if err := im.survey(ctx, f.Name, io.NewSectionReader(content, 0, content.Size())); err != nil {
		return outcome, err
	}
	decoder := otlpfile.Decoder{Signal: im.Signal, Name: f.Name}
	if im.LeftOut != nil {
		decoder.LeftOut = func(line int, what string) { im.LeftOut(f.Name, line, what) }
	}
	reader := io.NewSectionReader(content, 0, content.Size())
	var passed passedOver
	err = eachMessage(ctx, f.Name, reader, func(m message) error {
		r, err := decoder.Decode(m.Message)
		if err != nil && im.wasImported(m) {
			outcome.Known++
			passed.add(m.LineOf(err), err)
			return nil
		}
		if err != nil {
			return &BrokenError{f.Name, m.LineOf(err), err}
		}
		r.Envelope = im.stamper.Stamp()
		r.Stream = im.Stream
		if im.Progress != nil {
			read, _ := reader.Seek(0, io.SeekCurrent)
			im.Progress(index, read)
		}
		return errors.Join(im.offer(ctx, index, m, r, &outcome), ctx.Err())
	})
	if passed.count > 0 && im.LeftOut != nil {
		im.LeftOut(f.Name, passed.line, passed.String())
	}
	if errors.As(err, new(*BrokenError)) {
		outcome.Fault = err
	} else if err != nil {
		return outcome, err
	}
	return outcome, im.eachTable(func(t *target) error { return t.endRun(ctx) })
}

func (im *Importer) wasImported(m message) bool {
	return slices.ContainsFunc(im.tables, func(t *target) bool { return m.number <= t.resume })
}

// offer adds a message to the tables that lack it, and counts it.
func (im *Importer) offer(ctx context.Context, file int, m message, r *request.Request, outcome *Outcome) error {
	var stored, known, tooOld bool
	err := im.eachTable(func(t *target) error {
		if !t.Takes(r.Signal, r.Stream) || r.Records() == 0 {
			return nil
		}
		known = known || m.number <= t.resume
		stored = stored || t.committedHere(file, m.number)
		lacking := t.lacks(m)
		if lacking.before <= t.cutoff {
			return nil
		}
		added, expired, err := t.add(ctx, file, m, r, lacking)
		if expired > 0 && im.Expiring != nil {
			im.Expiring(t.Name, t.Layout.Retention)
		}
		stored, tooOld = stored || added > 0, tooOld || expired > 0
		outcome.ExpiredRecords += expired
		return err
	})
	switch {
	case stored:
		outcome.Stored++
	case known:
		outcome.Known++
	case tooOld:
		outcome.Expired++
	default:
		outcome.Ignored++
	}
	return err
}

// survey finds how much of a file each table has.
func (im *Importer) survey(ctx context.Context, name string, file io.Reader) error {
	for _, t := range im.tables {
		t.resume, t.stretches = 0, nil
		t.marks.beginFile()
	}
	err := eachMessage(ctx, name, file, func(m message) error {
		return im.eachTable(func(t *target) error { return errors.Join(t.survey(ctx, m), ctx.Err()) })
	})
	if errors.As(err, new(*BrokenError)) {
		return nil // The second reading reports it.
	}
	return err
}

// Imported returns the rows committed to each table that got any.
func (im *Importer) Imported() map[string]int64 {
	counts := map[string]int64{}
	for _, t := range im.tables {
		if t.imported > 0 {
			counts[t.Name] = t.imported
		}
	}
	return counts
}

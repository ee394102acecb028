// Package backfill imports files of OTLP into a lake, once however often it is run.
//
// What was imported is known by content, not by name. Each message has a hash that
// also covers all before it in its file, and a commit records the last one's as a
// writer. So a file that was renamed adds nothing, and one that has grown, was mended,
// or was imported only in part adds just the rest.
package backfill

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	"github.com/otel-lakehouse/lakehouse/internal/lake"
	"github.com/otel-lakehouse/lakehouse/internal/otlpfile"
	"github.com/otel-lakehouse/lakehouse/internal/request"
	"github.com/otel-lakehouse/lakehouse/internal/rows"
	"github.com/otel-lakehouse/lakehouse/internal/settings"
	"github.com/otel-lakehouse/lakehouse/internal/store"
	"github.com/otel-lakehouse/lakehouse/internal/vector"
)

const (
	rowMemory  = 32 << 20
	commitRows = 1_000_000
	maxMarks   = 1000
)

// Importer imports files. Rows of several may share a commit, so call Finish at the end.
type Importer struct {
	// Signal, if set, is that of protobuf files.
	Signal *request.Signal
	// Stream is the one that the requests count as coming from.
	Stream request.Stream

	tables []*table
}

type table struct {
	settings.BuiltTable
	rows     *rows.Converter
	draft    lake.Draft
	day      vector.Day
	waiting  int64
	marks    map[string]int64 // what the next commit will record
	oneMark  bool             // a commit can record only one
	imported int64

	resume int64  // the messages of the present file that the table has
	mark   string // the present file's newest hash that has rows waiting
}

// New opens the tables that the settings name. Report is told of each problem.
func New(ctx context.Context, root store.Store, config *settings.Lake, report func(table string, p rows.Problem)) (*Importer, error) {
	built, err := config.BuildTables()
	if err != nil {
		return nil, err
	}
	im := &Importer{}
	for _, t := range built {
		t.Sink = config.NewSink(root, store.Sub(root, lake.StateFolder+"imports"), t)
		if err := t.Sink.Open(ctx); err != nil {
			return nil, fmt.Errorf("table %s: %w", t.Name, err)
		}
		im.tables = append(im.tables, &table{
			BuiltTable: t, marks: map[string]int64{}, oneMark: config.TableFormat() == lake.Hive,
			rows: rows.NewConverter(t.Layout, func(p rows.Problem) { report(t.Name, p) }),
		})
	}
	return im, nil
}

// Outcome counts a file's messages.
type Outcome struct {
	Stored  int64 // by this run, once it is finished
	Known   int64 // imported before
	Ignored int64 // empty, or taken by no table
}

// BrokenError says where a file stopped making sense. The messages before are stored.
type BrokenError struct {
	Name  string
	Line  int
	Cause error
}

func (e *BrokenError) Error() string { return fmt.Sprintf("%s:%d: %v", e.Name, e.Line, e.Cause) }

// messages visits a file's messages with their numbers, from 1, and their writers.
func messages(name string, file io.Reader, visit func(m otlpfile.Message, number int64, writer string) error) error {
	reader := otlpfile.NewReader(file)
	defer reader.Close()
	var chain [sha256.Size]byte
	for number := int64(1); ; number++ {
		m, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return &BrokenError{name, m.Line, err}
		}
		hash := sha256.New()
		hash.Write(chain[:])
		hash.Write(m.Data)
		hash.Sum(chain[:0])
		if err := visit(m, number, "lakehouse-import-"+hex.EncodeToString(chain[:16])); err != nil {
			return err
		}
	}
}

// Import reads a file twice: to see how much of it each table has, and to add the
// rest. Open is told which time it is. After any error but a *BrokenError, the
// importer is of no further use.
func (im *Importer) Import(ctx context.Context, name string, open func(first bool) io.Reader) (outcome Outcome, _ error) {
	if err := im.findResume(ctx, name, open(true)); err != nil {
		return outcome, err
	}
	decoder := otlpfile.Decoder{Signal: im.Signal, Name: name}
	err := messages(name, open(false), func(m otlpfile.Message, number int64, writer string) error {
		r, err := decoder.Decode(m)
		if err != nil {
			return &BrokenError{name, m.Line, err}
		}
		r.Envelope = request.NewEnvelope()
		r.Stream = im.Stream
		count := &outcome.Ignored
		for _, t := range im.tables {
			if !t.Takes(r.Signal, r.Stream) || r.Records() == 0 {
				continue
			}
			if number <= t.resume {
				if count == &outcome.Ignored {
					count = &outcome.Known
				}
			} else if added, err := t.add(ctx, r, number, writer); err != nil {
				return fmt.Errorf("table %s: %w", t.Name, err)
			} else if added {
				count = &outcome.Stored
			}
		}
		*count++
		return ctx.Err()
	})
	if err != nil && !errors.As(err, new(*BrokenError)) {
		return outcome, err
	}
	if fault := im.commitIf(ctx, func(t *table) bool { return t.oneMark || len(t.marks) >= maxMarks }); fault != nil {
		return outcome, fault
	}
	return outcome, err
}

func (im *Importer) findResume(ctx context.Context, name string, file io.Reader) error {
	for _, t := range im.tables {
		t.resume, t.mark = 0, ""
	}
	err := messages(name, file, func(_ otlpfile.Message, number int64, writer string) error {
		for _, t := range im.tables {
			position, err := t.Sink.Position(ctx, writer)
			if err != nil {
				return err
			}
			if max(position, t.marks[writer]) == number {
				t.resume = number
			}
		}
		return ctx.Err()
	})
	if errors.As(err, new(*BrokenError)) {
		return nil // The second reading reports it.
	}
	return err
}

func (t *table) add(ctx context.Context, r *request.Request, number int64, writer string) (added bool, _ error) {
	if day := vector.DayOf(r.Time); t.draft == nil || day != t.day || t.waiting >= commitRows || t.draft.Due() {
		if err := t.commit(ctx); err != nil {
			return false, err
		}
		t.draft, t.day = t.Sink.Draft(day, lake.Briefly), day
	}
	for skip, done := 0, false; !done; {
		before := t.rows.Rows()
		skip, done = t.rows.Append(r, skip, rowMemory)
		t.waiting, added = t.waiting+int64(t.rows.Rows()-before), added || t.rows.Rows() > before
		if !done {
			if err := t.write(ctx); err != nil {
				return false, err
			}
		}
	}
	if added {
		delete(t.marks, t.mark)
		t.marks[writer], t.mark = number, writer
	}
	return added, nil
}

func (t *table) write(ctx context.Context) error {
	if t.rows.Rows() == 0 {
		return nil
	}
	defer t.rows.Reset()
	return t.draft.Write(ctx, t.rows.Batch())
}

func (t *table) commit(ctx context.Context) error {
	if t.waiting == 0 {
		return nil
	}
	if err := t.write(ctx); err != nil {
		return err
	}
	// The least mark guards the commit, so two imports of the same files agree on it.
	step := lake.Step{Also: t.marks}
	for writer, number := range t.marks {
		if step.Writer == "" || writer < step.Writer {
			step.Writer, step.To = writer, number
		}
	}
	if _, err := t.draft.Commit(ctx, step); err != nil {
		return err
	}
	t.imported, t.waiting, t.draft, t.marks = t.imported+t.waiting, 0, nil, map[string]int64{}
	return t.Sink.Tidy(ctx)
}

func (im *Importer) commitIf(ctx context.Context, due func(*table) bool) error {
	for _, t := range im.tables {
		if due(t) {
			if err := t.commit(ctx); err != nil {
				return fmt.Errorf("table %s: %w", t.Name, err)
			}
		}
	}
	return nil
}

// Finish commits what waits.
func (im *Importer) Finish(ctx context.Context) error {
	return im.commitIf(ctx, func(*table) bool { return true })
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

package archive

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/table/hivetable"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

const (
	// LogsTable is the one from which the summaries are built.
	LogsTable = "logs"
	// inputsNote, in a summary's footer, tells which files of logs it was built from.
	inputsNote = "lakehouse.inputs"
	// tallyBudget is the memory of each summary's tally.
	tallyBudget = 24 << 20
)

// summarise rebuilds those of a day's summaries that are missing or out of date.
// It looks again afterwards, in case it replaced the newer work of another job.
func (j *Job) summarise(ctx context.Context, day vector.Day, report *Report) error {
	for range 3 {
		files, err := hive.Files(ctx, j.To, hive.DayFolder(LogsTable, day))
		if err != nil || len(files) == 0 {
			return err
		}
		s := summariser{Job: j, day: day, inputs: inputsOf(files), report: report}
		stale := slices.DeleteFunc(slices.Clone(summaries), func(kind summary) bool {
			return kind.analytics && !j.Analytics || s.current(ctx, kind)
		})
		if len(stale) == 0 {
			return nil
		}
		built, err := s.build(ctx, stale)
		if !built {
			return err
		}
	}
	return nil // Logs keep coming. The next run takes them in.
}

func inputsOf(logs []hive.File) string {
	hash := sha256.New()
	for _, f := range logs {
		fmt.Fprintln(hash, f.Key, f.Size)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

type summariser struct {
	*Job
	day    vector.Day
	inputs string
	logs   *table.Snapshot
	report *Report
	long   longTexts // those in the keys of the tallies
}

func (s *summariser) key(kind summary) string {
	return hive.FileKey(kind.name, s.day, s.day.Start(), 0)
}

func (s *summariser) current(ctx context.Context, kind summary) bool {
	inputs, _ := s.storedInputs(ctx, kind) // One that cannot be read is built again.
	return inputs == s.inputs
}

// storedInputs returns the inputsNote of the day's summary.
func (s *summariser) storedInputs(ctx context.Context, kind summary) (string, error) {
	object, err := s.To.Stat(ctx, s.key(kind))
	if err != nil {
		return "", err
	}
	footer, err := scanner.ReadFooter(ctx, s.To, object)
	if err != nil {
		return "", err
	}
	return footer.Note(inputsNote), nil
}

func (s *summariser) build(ctx context.Context, stale []summary) (built bool, err error) {
	s.logs, err = s.openArchived(ctx, LogsTable, func(day vector.Day) bool { return day == s.day })
	if err != nil {
		return false, err
	}
	missing := slices.DeleteFunc(slices.Clone(neededColumns), s.logs.Schema.HasField)
	if len(missing) > 0 {
		s.report.warn("no summaries were built, since table logs lacks the columns " + strings.Join(missing, ", "))
		return false, nil
	}
	tallies := make([]*tally, len(stale))
	adders := make([]func(key), len(stale))
	var current *event
	for i := range stale {
		tallies[i] = newTally(tallyBudget)
		defer tallies[i].close()
		adders[i] = func(k key) { tallies[i].add(k, &current.totals) }
	}
	scratch := key{bytes: make([]byte, 0, 1024), long: &s.long}
	err = s.events(ctx, s.long.seen.Forget, func(e *event) error {
		current = e
		for i, kind := range stale {
			if kind.count != nil && (!kind.analytics || e.name != "") {
				kind.count(scratch.text(e.org), e, adders[i])
			}
		}
		return nil
	})
	for i, kind := range stale {
		if err == nil {
			err = s.write(ctx, kind, tallies[i])
		}
		tallies[i].close()
	}
	return err == nil, err
}

// events visits the day's logs. It calls endBatch when the memory of their texts is about to be given up.
func (s *summariser) events(ctx context.Context, endBatch func(), visit func(*event) error) error {
	columns := table.Only(s.logs.Schema, slices.Concat(neededColumns, otherColumns)...)
	scan := scanner.Scan{Files: s.logs.Files, Columns: columns}
	return scanner.EachBatch(ctx, s.logs, scan, func(batch arrow.RecordBatch, live []int32) error {
		defer endBatch()
		return readEvents(batch, live, s.Workspace, visit)
	})
}

// checkLogs fails if one of the files that were read has been rewritten since.
func (s *summariser) checkLogs(ctx context.Context) error {
	now, err := hive.Files(ctx, s.To, hive.DayFolder(LogsTable, s.day))
	if err != nil {
		return err
	}
	sizes := map[string]int64{}
	for _, f := range now {
		sizes[strings.TrimPrefix(f.Key, hive.TableFolder(LogsTable))] = f.Size
	}
	for _, f := range s.logs.Files {
		if sizes[f.Key] != f.Size {
			return fmt.Errorf("%s: %w", s.logs.Store.URL(f.Key), table.ErrRewritten)
		}
	}
	return nil
}

func (s *summariser) write(ctx context.Context, kind summary, counted *tally) error {
	var w *datafile.Writer
	file := upload{to: s.To, key: s.key(kind), checkSource: func() error { return s.checkLogs(ctx) }}
	err := file.send(ctx, func(to io.Writer) (err error) {
		w, err = datafile.NewWriter(to, kind.schema, datafile.Options{})
		if err != nil {
			return err
		}
		out := newBatcher(kind.schema, func(batch arrow.RecordBatch) error { return w.Write(batch, nil) })
		if kind.each == nil {
			err = kind.write(counted, &s.long, out)
		} else {
			err = s.events(ctx, out.forget, func(e *event) error { return kind.each(e, out) })
		}
		if err == nil {
			err = out.flush()
		}
		if err != nil {
			return err
		}
		notes := hivetable.FooterNotes(kind.schema, w.Stats())
		notes[inputsNote] = s.inputs
		return w.Close(notes)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", kind.name, err)
	}
	s.report.add(kind.name, s.day.String(), w.Stats().Rows, w.Size())
	return nil
}

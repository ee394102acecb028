package archive

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
)

const (
	logsTable = "logs"
	// inputsNote, in a summary's footer, tells which files of logs it was built from.
	inputsNote = "lakehouse.inputs"
	// tallyBudget is the memory of each summary's tally.
	tallyBudget = 24 << 20
)

// summarise rebuilds those of a day's summaries that are missing or out of date.
// It looks again afterwards, in case it replaced the newer work of another job.
func (j *Job) summarise(ctx context.Context, day vector.Day, report *Report) error {
	for range 3 {
		files, err := hive.Files(ctx, j.To, hive.DayFolder(logsTable, day))
		if err != nil || len(files) == 0 {
			return err
		}
		hash := sha256.New()
		for _, f := range files {
			fmt.Fprintln(hash, f.Key, f.Size)
		}
		s := summariser{Job: j, day: day, inputs: fmt.Sprintf("%x", hash.Sum(nil)[:16]), report: report}
		stale := slices.DeleteFunc(slices.Clone(summaries), func(table summary) bool {
			return table.analytics && !j.Analytics || s.current(ctx, table)
		})
		if len(stale) == 0 {
			return nil
		}
		if built, err := s.build(ctx, stale); !built {
			return err
		}
	}
	return nil // Logs keep coming. The next run takes them in.
}

type summariser struct {
	*Job
	day    vector.Day
	inputs string
	logs   *lake.Table
	report *Report
	long   longTexts // those in the keys of the tallies
}

func (s *summariser) key(table summary) string {
	return hive.FileKey(table.name, s.day, s.day.Start(), 0)
}

func (s *summariser) current(ctx context.Context, table summary) bool {
	object, err := s.To.Stat(ctx, s.key(table))
	if err != nil {
		return false
	}
	footer, err := datafile.Open(store.RandomAccess(ctx, s.To, object.Key, object.Size))
	return err == nil && footer.Note(inputsNote) == s.inputs
}

func (s *summariser) build(ctx context.Context, tables []summary) (built bool, err error) {
	s.logs, err = lake.OpenArchive(ctx, s.To, lake.Ref{Folder: logsTable, Format: lake.Hive}, hive.DayFolder(logsTable, s.day), time.Time{})
	if err == nil {
		err = s.logs.FirstFault()
	}
	if err != nil {
		return false, err
	}
	if missing := slices.DeleteFunc(slices.Clone(neededColumns), s.logs.Schema.HasField); len(missing) > 0 {
		s.report.warn("no summaries were built, since table logs lacks the columns " + strings.Join(missing, ", "))
		return false, nil
	}
	tallies := make([]*tally, len(tables))
	adders := make([]func(key), len(tables))
	var current *event
	for i := range tables {
		tallies[i] = newTally(tallyBudget)
		defer tallies[i].close()
		adders[i] = func(k key) { tallies[i].add(k, &current.totals) }
	}
	scratch := key{bytes: make([]byte, 0, 1024), long: &s.long}
	err = s.events(ctx, s.long.seen.Forget, func(e *event) error {
		current = e
		for i, table := range tables {
			if table.count != nil && (!table.analytics || e.name != "") {
				table.count(scratch.text(e.org), e, adders[i])
			}
		}
		return nil
	})
	for i, table := range tables {
		if err == nil {
			err = s.write(ctx, table, tallies[i])
		}
		tallies[i].close()
	}
	return err == nil, err
}

// events visits the day's logs. It calls endBatch when the memory of their texts is about to be given up.
func (s *summariser) events(ctx context.Context, endBatch func(), visit func(*event) error) error {
	columns := lake.Only(s.logs.Schema, slices.Concat(neededColumns, otherColumns)...)
	for _, f := range s.logs.Files {
		err := s.logs.Scan(ctx, f, columns, nil, func(batch arrow.RecordBatch, live []int32) (err error) {
			defer endBatch()
			readEvents(batch, live, s.Workspace, func(e *event) {
				if err == nil {
					err = visit(e)
				}
			})
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *summariser) write(ctx context.Context, table summary, counted *tally) error {
	var w *datafile.Writer
	err := s.To.Put(ctx, s.key(table), func(to io.Writer) (err error) {
		if w, err = datafile.NewWriter(to, table.schema, datafile.Options{}); err != nil {
			return err
		}
		out := newBatcher(table.schema, func(batch arrow.RecordBatch) error { return w.Write(batch, nil) })
		if table.each == nil {
			err = table.write(counted, &s.long, out)
		} else {
			err = s.events(ctx, out.forget, func(e *event) error { return table.each(e, out) })
		}
		if err == nil {
			err = out.flush()
		}
		if err != nil {
			return err
		}
		return w.Close(map[string]string{inputsNote: s.inputs, lake.StatsNote: delta.EncodeStats(w.Stats())})
	})
	if err != nil {
		return fmt.Errorf("%s: %w", table.name, err)
	}
	s.report.add(table.name, s.day.String(), w.Stats().Rows, w.Size())
	return nil
}

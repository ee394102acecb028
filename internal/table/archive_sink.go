package lake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
)

// What the footer of an archive's file notes.
const (
	StatsNote  = "lakehouse.stats" // as a Delta add action would give them
	writerNote = "lakehouse.writer"
	afterNote  = "lakehouse.after"
	lastNote   = "lakehouse.last"
)

// HiveSink appends to an archive, where there is no log: a commit is one file,
// created under a name that was first saved in a bookmark. After a crash, that file's
// footer tells whether it is the writer's own, and how far it reaches. While the
// name is free it is used again, so a put that is still on its way cannot double rows.
type HiveSink struct {
	root, bookmarks store.Store
	table           string
	schema          *arrow.Schema
	// Announce also keeps positions in the lake, where a copy of the journal would see them.
	Announce bool
	// Shared says that other processes use the same bookmarks, and that each writer makes one commit.
	Shared bool

	known map[string]bool // the bookmarks there are
}

type bookmark struct {
	Version  int    `json:"version"`
	Position int64  `json:"position"`
	Next     string `json:"next,omitempty"` // the name of the file that follows Position

	claims int // how many the writer has, in a Shared sink
}

// NewHiveSink returns a sink for a table of the archive under root.
func NewHiveSink(root, bookmarks store.Store, table string, schema *arrow.Schema) *HiveSink {
	return &HiveSink{root: root, bookmarks: store.Sub(bookmarks, table), table: table, schema: schema}
}

// Open implements Sink. It compares the columns with the newest file's.
func (s *HiveSink) Open(ctx context.Context) error {
	saved, err := s.bookmarks.List(ctx, "", false)
	if err != nil {
		return err
	}
	s.known = map[string]bool{}
	for _, object := range saved {
		s.known[object.Key] = true
	}
	inside, err := s.root.List(ctx, hive.TableFolder(s.table), false)
	if err != nil {
		return err
	}
	for _, object := range inside {
		name := strings.TrimPrefix(object.Key, hive.TableFolder(s.table))
		if !strings.HasPrefix(name, hive.OrgColumn+"=") && !hidden(name) {
			return fmt.Errorf("%s is no part of an archive: %w", s.root.URL(object.Key), ErrOtherTable)
		}
	}
	days, err := hive.Days(ctx, s.root, s.table)
	if err != nil || len(days) == 0 {
		return err
	}
	files, err := hive.Files(ctx, s.root, hive.DayFolder(s.table, days[len(days)-1]))
	if err != nil || len(files) == 0 {
		return err
	}
	// A file that cannot be read, such as one in cold storage, is no reason to stop.
	newest := files[len(files)-1]
	if footer, unreadable := datafile.Open(store.RandomAccess(ctx, s.root, newest.Key, newest.Size)); unreadable == nil {
		if have, unreadable := footer.Schema(); unreadable == nil {
			_, err = delta.CheckColumns(have, s.schema)
		}
	}
	return err
}

// Position implements Sink.
func (s *HiveSink) Position(ctx context.Context, writer string) (int64, error) {
	mark, err := s.resolve(ctx, writer)
	return mark.Position, err
}

func (s *HiveSink) announcement(writer string) string {
	return StateFolder + "writers/" + s.table + "/" + writer
}

// resolve returns the writer's true bookmark. Its Next is set only while that name is free.
func (s *HiveSink) resolve(ctx context.Context, writer string) (mark bookmark, _ error) {
	if s.known[writer] {
		data, err := store.Get(ctx, s.bookmarks, writer)
		if err == nil {
			err = json.Unmarshal(data, &mark)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return mark, fmt.Errorf("bookmark %s: %w", s.bookmarks.URL(writer), err)
		}
	}
	if mark.Next != "" {
		if err := s.lookAtNext(ctx, writer, &mark); err != nil {
			return mark, err
		}
	}
	if mark.Position == 0 && s.known[claimKey(writer, 0)] {
		err := s.followClaims(ctx, writer, &mark)
		return mark, err
	}
	if !s.Announce {
		return mark, nil
	}
	data, err := store.Get(ctx, s.root, s.announcement(writer))
	if announced, _ := strconv.ParseInt(string(data), 10, 64); announced > mark.Position {
		mark = bookmark{Position: announced}
	}
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return mark, err
}

func (s *HiveSink) lookAtNext(ctx context.Context, writer string, mark *bookmark) error {
	object, err := s.root.Stat(ctx, mark.Next)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	footer, err := datafile.Open(store.RandomAccess(ctx, s.root, mark.Next, object.Size))
	if err != nil {
		return fmt.Errorf("%s: %w", s.root.URL(mark.Next), err)
	}
	if last, _ := strconv.ParseInt(footer.Note(lastNote), 10, 64); footer.Note(writerNote) == writer {
		mark.Position = max(mark.Position, last)
	}
	err, mark.Next = s.root.Sync(mark.Next), ""
	return err
}

func (s *HiveSink) save(ctx context.Context, writer string, mark bookmark) error {
	mark.Version, s.known[writer] = 1, true
	data, _ := json.Marshal(mark)
	return s.bookmarks.Put(ctx, writer, store.Bytes(data))
}

// Tidy implements Sink.
func (*HiveSink) Tidy(context.Context) error { return nil }

// State implements Sink.
func (*HiveSink) State() State { return State{Version: -1} }

// Draft implements Sink.
func (s *HiveSink) Draft(ingested vector.Day, retry Retry) Draft {
	return &hiveDraft{sink: s, ingested: ingested, retry: retry}
}

type hiveDraft struct {
	sink     *HiveSink
	ingested vector.Day
	retry    Retry
	file     *bufferedFile
}

func (d *hiveDraft) Write(_ context.Context, batch arrow.RecordBatch) (err error) {
	if d.file == nil {
		if d.file, err = newBufferedFile(d.sink.schema); err != nil {
			return err
		}
	}
	return d.file.Write(batch, nil)
}

func (d *hiveDraft) Due() bool { return d.file != nil && d.file.Size() >= 2*draftBytes }

func (d *hiveDraft) Commit(ctx context.Context, step Step) (receipt Receipt, _ error) {
	if d.file == nil {
		return receipt, nil
	}
	err := d.file.Close(map[string]string{
		writerNote: step.Writer, afterNote: fmt.Sprint(step.From), lastNote: fmt.Sprint(step.To), StatsNote: delta.EncodeStats(d.file.Stats()),
	})
	if err != nil {
		return receipt, err
	}
	receipt.Files, receipt.Bytes = 1, d.file.Size()
	err = d.retry(ctx, func() error {
		for range 10 {
			if err := d.attempt(ctx, step, receipt.Conflicts); !errors.Is(err, store.ErrExists) {
				return err
			}
			receipt.Conflicts++
		}
		return errors.New("other writers took each file name first")
	})
	return receipt, err
}

func (d *hiveDraft) attempt(ctx context.Context, step Step, index int) error {
	s := d.sink
	if s.Shared { // Another process may have made them since they were listed.
		s.known[step.Writer], s.known[claimKey(step.Writer, 0)] = true, true
	}
	mark, err := s.resolve(ctx, step.Writer)
	if err != nil {
		return err
	}
	if mark.Position != step.To {
		if mark.Position != step.From {
			return ErrMoved
		}
		if err := d.reserveName(ctx, step.Writer, &mark, index%100_000); err != nil {
			return err
		}
		if err := s.root.Create(ctx, mark.Next, d.file.content); err != nil {
			return err
		}
	}
	// From here on the position no longer depends on a file that retention will delete.
	if err := s.save(ctx, step.Writer, bookmark{Position: step.To}); err != nil || !s.Announce {
		return err
	}
	return s.root.Put(ctx, s.announcement(step.Writer), store.Bytes(fmt.Append(nil, step.To)))
}

// reserveName sets the name for the draft's file, where the next attempt will find it.
func (d *hiveDraft) reserveName(ctx context.Context, writer string, mark *bookmark, index int) error {
	s := d.sink
	if s.Shared {
		return d.claim(ctx, writer, mark, index)
	}
	if !strings.HasPrefix(mark.Next, hive.DayFolder(s.table, d.ingested)) {
		mark.Next = hive.FileKey(s.table, d.ingested, time.Now(), index)
	}
	return s.save(ctx, writer, *mark)
}

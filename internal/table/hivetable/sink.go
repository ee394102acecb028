package hivetable

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/index"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/appending"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// The notes with which a file tells whose commit it is: the writer, and the two ends of its step.
const (
	writerNote = "lakehouse.writer"
	afterNote  = "lakehouse.after"
	lastNote   = "lakehouse.last"
)

// hiveSink appends to a Hive table, where there is no log. A commit is one file, created under
// a name that was first saved in a bookmark. After a crash, that file's footer tells whether it is
// the writer's own, and how far it reaches. While the name is free it is used again, so a put
// that is still on its way cannot double rows.
type hiveSink struct {
	table.SinkOptions
	root   store.Store
	folder string
	// mayExist has the keys of the bookmarks and claims that are worth asking the store for.
	mayExist map[string]bool

	day        vector.Day   // of the last pending commit
	unindexed  int64        // commits since the last indexing began
	indexAfter atomic.Int64 // how many it takes to begin the next
	indexing   appending.Chore
}

// bookmark is a writer's position. It is stored as JSON, under the writer's name.
type bookmark struct {
	Version  int    `json:"version"`
	Position int64  `json:"position"`
	Next     string `json:"next,omitempty"` // the name of the file that follows Position

	claims int // how many the writer has, in a Shared sink
}

func (t *hiveTable) NewSink(options table.SinkOptions) table.Sink {
	options.Bookmarks = store.Sub(options.Bookmarks, t.ref.Folder)
	return &hiveSink{SinkOptions: options, root: t.root, folder: t.ref.Folder}
}

func (s *hiveSink) Open(ctx context.Context) error {
	saved, err := s.Bookmarks.List(ctx, "", false)
	if err != nil {
		return err
	}
	s.mayExist = map[string]bool{}
	for _, object := range saved {
		s.mayExist[object.Key] = true
	}
	inside, err := s.root.List(ctx, hive.TableFolder(s.folder), false)
	if err != nil {
		return err
	}
	for _, object := range inside {
		name := strings.TrimPrefix(object.Key, hive.TableFolder(s.folder))
		if !strings.HasPrefix(name, hive.OrgColumn+"=") && !table.IsHidden(name) {
			return fmt.Errorf("%s is no part of an archive: %w", s.root.URL(object.Key), table.ErrOtherTable)
		}
	}
	return s.checkColumns(ctx)
}

// checkColumns compares the sink's columns with the newest file's.
// A file that cannot be read, such as one in cold storage, is no reason to stop.
func (s *hiveSink) checkColumns(ctx context.Context) error {
	days, err := hive.Days(ctx, s.root, s.folder)
	if err != nil || len(days) == 0 {
		return err
	}
	files, err := hive.Files(ctx, s.root, hive.DayFolder(s.folder, days[len(days)-1]))
	if err != nil || len(files) == 0 {
		return err
	}
	newest, _, unreadable := describeFile(ctx, s.root, files[len(files)-1].Object)
	if unreadable == nil {
		_, err = delta.CheckColumns(newest, s.Schema)
	}
	return err
}

func (s *hiveSink) Position(ctx context.Context, writer string) (int64, error) {
	mark, err := s.resolve(ctx, writer)
	return mark.Position, err
}

func (s *hiveSink) announcement(writer string) string {
	return table.StateFolder + "writers/" + s.folder + "/" + writer
}

// resolve returns the writer's true bookmark. Its Next is set only while that name is free.
func (s *hiveSink) resolve(ctx context.Context, writer string) (mark bookmark, err error) {
	if s.mayExist[writer] {
		data, err := store.Get(ctx, s.Bookmarks, writer)
		if err == nil {
			err = json.Unmarshal(data, &mark)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return mark, fmt.Errorf("bookmark %s: %w", s.Bookmarks.URL(writer), err)
		}
	}
	if err := s.lookAtNext(ctx, writer, &mark); err != nil {
		return mark, err
	}
	switch {
	case mark.Position == 0 && s.mayExist[claimKey(writer, 0)]:
		err = s.followClaims(ctx, writer, &mark)
	case s.Announce:
		err = s.followAnnouncement(ctx, writer, &mark)
	}
	return mark, err
}

// lookAtNext moves a bookmark past its next file, if that exists.
func (s *hiveSink) lookAtNext(ctx context.Context, writer string, mark *bookmark) error {
	if mark.Next == "" {
		return nil
	}
	object, err := s.root.Stat(ctx, mark.Next)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	footer, err := scanner.ReadFooter(ctx, s.root, object)
	if err != nil {
		return err
	}
	if footer.Note(writerNote) == writer {
		last, _ := strconv.ParseInt(footer.Note(lastNote), 10, 64)
		mark.Position = max(mark.Position, last)
	}
	mark.Next = ""
	return s.root.Sync(object.Key)
}

func (s *hiveSink) followAnnouncement(ctx context.Context, writer string, mark *bookmark) error {
	data, err := store.Get(ctx, s.root, s.announcement(writer))
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	announced, _ := strconv.ParseInt(string(data), 10, 64)
	if announced > mark.Position {
		*mark = bookmark{Position: announced}
	}
	return err
}

func (s *hiveSink) save(ctx context.Context, writer string, mark bookmark) error {
	s.mayExist[writer] = true
	mark.Version = 1
	data, _ := json.Marshal(mark) // Numbers and strings always encode.
	return s.Bookmarks.Put(ctx, writer, store.Bytes(data))
}

// indexEvery is the fewest commits between two updates of an index.
const indexEvery = 16

// AfterCommit adds the newest files to their day's index, after the first commit and then now and again.
// An index is written whole, so the pauses grow with it.
func (s *hiveSink) AfterCommit(ctx context.Context) error {
	s.unindexed++
	if s.indexing.Busy() {
		return nil
	}
	err := s.Wait()
	if s.unindexed < s.indexAfter.Load() {
		return err
	}
	s.unindexed = 0
	t, day := &hiveTable{root: s.root, ref: table.Hive.Ref(s.folder)}, s.day
	s.indexing.Start(ctx, "index of "+s.root.URL(hive.TableFolder(s.folder)), func(ctx context.Context) error {
		count, err := t.indexDay(ctx, day)
		s.indexAfter.Store(int64(max(indexEvery, count/indexEvery)))
		return err
	})
	return err
}

func (s *hiveSink) Wait() error      { return s.indexing.Wait() }
func (*hiveSink) State() table.State { return table.State{Version: -1, OnePosition: true} }

func (s *hiveSink) Begin(ingested vector.Day, retry table.Retry) table.PendingCommit {
	s.day = ingested
	options := s.FileOptions(s.Schema)
	options.InlineIndex = index.Columns{} // An archive has no log to keep one in.
	format := appending.FreshFormat(s.Schema, options)
	return &pendingCommit{hiveSink: s, ingested: ingested, retry: retry, format: format}
}

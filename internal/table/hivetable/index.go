package hivetable

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
)

// footerIndex repeats what the footers of some files say, so that opening a Hive table need not read them.
// It is stored as gzipped JSON, at _lakehouse/index/<table>/<period>.json.gz. A day with many files is a
// period of its own, YYYY-MM-DD. The other days of a month share one, YYYY-MM.
//
// An index is only a cache. The listing says which files there are, and a note counts only for a file of the
// same key, size and time. So an index may be stale, lost or overwritten, and writers need not know of it.
type footerIndex struct {
	Version int                    `json:"version"`
	Files   map[string]indexedFile `json:"files"` // by key
}

type indexedFile struct {
	Day      string `json:"day"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"` // in Unix nanoseconds
	footerNotes
}

const (
	indexVersion = 1
	// busyDay is the number of files above which a day has its own index.
	busyDay     = 64
	indexEnding = ".json.gz"
)

func (t *hiveTable) indexFolder() string { return table.StateFolder + "index/" + t.ref.Folder + "/" }

func (t *hiveTable) dayIndex(day vector.Day) string {
	return t.indexFolder() + day.String() + indexEnding
}

func (t *hiveTable) monthIndex(day vector.Day) string {
	return t.indexFolder() + day.Start().Format("2006-01") + indexEnding
}

// byIndex groups files under the keys of their indexes. It needs all the files of each of their days.
func (t *hiveTable) byIndex(files []listedFile) map[string][]*listedFile {
	perDay := map[vector.Day]int{}
	for _, f := range files {
		perDay[f.Day]++
	}
	groups := map[string][]*listedFile{}
	for i, f := range files {
		key := t.monthIndex(f.Day)
		if perDay[f.Day] > busyDay {
			key = t.dayIndex(f.Day)
		}
		groups[key] = append(groups[key], &files[i])
	}
	return groups
}

// readIndex returns an empty index in place of one that is missing, damaged or of a later version.
func (t *hiveTable) readIndex(ctx context.Context, key string) (footerIndex, error) {
	empty := footerIndex{Version: indexVersion, Files: map[string]indexedFile{}}
	data, err := store.Get(ctx, t.root, key)
	if errors.Is(err, store.ErrNotFound) {
		return empty, nil
	}
	if err != nil {
		return empty, err
	}
	text, err := gunzip(data)
	var index footerIndex
	if err != nil || json.Unmarshal(text, &index) != nil || index.Version != indexVersion || index.Files == nil {
		return empty, nil
	}
	return index, nil
}

// gunzip reads to the end, where the checksum is.
func gunzip(data []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// writeIndex deletes an index that is empty.
func (t *hiveTable) writeIndex(ctx context.Context, key string, index footerIndex) error {
	if len(index.Files) == 0 {
		return t.root.Delete(ctx, key)
	}
	return t.root.Put(ctx, key, func(to io.Writer) error {
		w := gzip.NewWriter(to)
		return errors.Join(json.NewEncoder(w).Encode(index), w.Close())
	})
}

// fill gives their notes to those of the files that the index knows.
func (index footerIndex) fill(files []*listedFile) {
	for _, f := range files {
		known := index.Files[f.Key]
		if known.Size == f.Size && known.Modified == f.Modified.UnixNano() {
			f.footerNotes = known.footerNotes
		}
	}
}

// UpdateIndex reads only the footers that the indexes lack.
func (t *hiveTable) UpdateIndex(ctx context.Context) error {
	stored, err := t.root.List(ctx, t.indexFolder(), false)
	if err != nil {
		return err
	}
	files, err := t.list(ctx, nil)
	if err != nil {
		return err
	}
	groups := t.byIndex(files)
	for _, object := range stored {
		if groups[object.Key] == nil {
			err = errors.Join(err, t.root.Delete(ctx, object.Key))
		}
	}
	everyDay := func(vector.Day) bool { return true }
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		if err := t.updateIndex(ctx, key, groups[key], everyDay); err != nil {
			return err
		}
	}
	return err
}

// indexDay brings one day's index up to date, and returns how many files the day has.
func (t *hiveTable) indexDay(ctx context.Context, day vector.Day) (count int, _ error) {
	listed, err := hive.Files(ctx, t.root, hive.DayFolder(t.ref.Folder, day))
	if err != nil {
		return 0, err
	}
	for key, files := range t.byIndex(newListedFiles(listed)) { // There is at most one.
		err = t.updateIndex(ctx, key, files, func(other vector.Day) bool { return other == day })
	}
	return len(listed), err
}

// updateIndex replaces what an index has of some days with the notes of their files.
// It leaves out a file that cannot be read, such as one in cold storage.
func (t *hiveTable) updateIndex(
	ctx context.Context, key string, files []*listedFile, replaced func(vector.Day) bool,
) error {
	before, err := t.readIndex(ctx, key)
	if err != nil {
		return err
	}
	before.fill(files)
	t.readFooters(ctx, slices.DeleteFunc(slices.Clone(files), (*listedFile).described))
	after := before.without(replaced)
	for _, f := range files {
		if f.described() {
			after.Files[f.Key] = indexedFile{f.Day.String(), f.Size, f.Modified.UnixNano(), f.footerNotes}
		}
		f.footerNotes, f.schema = footerNotes{}, nil // A whole table's would take much memory.
	}
	if ctx.Err() != nil || maps.Equal(before.Files, after.Files) {
		return ctx.Err()
	}
	return t.writeIndex(ctx, key, after)
}

func (index footerIndex) without(days func(vector.Day) bool) footerIndex {
	index.Files = maps.Clone(index.Files)
	maps.DeleteFunc(index.Files, func(_ string, f indexedFile) bool { return days(table.ParseDay(f.Day)) })
	return index
}

// forgetDay takes a day out of the indexes, whose statistics hold some of its values.
func (t *hiveTable) forgetDay(ctx context.Context, day vector.Day) error {
	if err := t.root.Delete(ctx, t.dayIndex(day)); err != nil {
		return err
	}
	return t.updateIndex(ctx, t.monthIndex(day), nil, func(other vector.Day) bool { return other == day })
}

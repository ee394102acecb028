package digests

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// Folder is where a table keeps its saved runs. A file's key in it is
//
//	ingest day / first time - last time - version of the first run - count of runs - table's id
//
// The count keeps a writer that has seen less of the log from replacing a file with a shorter one.
// The id keeps a table that is made anew from taking up the files of the one before it.
const Folder = "_lakehouse_digests/"

const nameFormat = "%d-%d-%d-%d-%s"

type file struct {
	period
	key string
}

func dayAt(millis int64) vector.Day { return vector.DayOf(time.UnixMilli(millis)) }

// DayOf returns the ingest day of the requests in a file, and false for any other key of a table.
func DayOf(key string) (vector.Day, bool) {
	inside, isInside := strings.CutPrefix(key, Folder)
	name, _, _ := strings.Cut(inside, "/")
	day, err := vector.ParseDay(name)
	return day, isInside && err == nil
}

// writeFiles gives each hour a file. Otherwise one writer with a wrong clock would stretch every file's period.
func writeFiles(ctx context.Context, s store.Store, tableID string, runs []run) error {
	byHour := map[int64][]run{}
	for _, r := range runs {
		hour := r.to / time.Hour.Milliseconds()
		byHour[hour] = append(byHour[hour], r)
	}
	for _, hour := range slices.Sorted(maps.Keys(byHour)) {
		var data []byte
		whole := never
		for _, r := range byHour[hour] {
			data, whole = append(data, r.encoded...), whole.union(r.period)
		}
		name := fmt.Sprintf(nameFormat, whole.from, whole.to, byHour[hour][0].version, len(byHour[hour]), tableID)
		if err := s.Put(ctx, Folder+dayAt(whole.to).String()+"/"+name, store.Bytes(data)); err != nil {
			return err
		}
	}
	return nil
}

// listFiles returns the files that have requests of a period, oldest first.
func listFiles(ctx context.Context, s store.Store, tableID string, wanted period) (files []file, _ error) {
	folders, err := s.List(ctx, Folder, false)
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		day, isDay := DayOf(folder.Key)
		if !isDay || day < dayAt(wanted.from) || day > dayAt(wanted.to) {
			continue
		}
		objects, err := s.List(ctx, folder.Key, false)
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			f, name, id := file{key: object.Key}, strings.TrimPrefix(object.Key, folder.Key), ""
			_, err := fmt.Sscanf(name, nameFormat, &f.from, &f.to, new(int64), new(int64), &id)
			if err == nil && id == tableID && f.overlaps(wanted) {
				files = append(files, f)
			}
		}
	}
	slices.SortStableFunc(files, func(a, b file) int { return cmp.Compare(a.from, b.from) })
	return files, nil
}

// filesAtOnce is how many are read side by side. A file has at most a few megabytes.
const filesAtOnce = 8

// readFiles returns the content of each file. One that a vacuum has just taken is empty.
func readFiles(ctx context.Context, s store.Store, files []file) ([][]byte, error) {
	contents := make([][]byte, len(files))
	var reads errgroup.Group
	for i, f := range files {
		reads.Go(func() (err error) {
			chance.Yield(ctx, s.URL(f.key))
			contents[i], err = store.Get(ctx, s, f.key)
			if errors.Is(err, store.ErrNotFound) {
				return nil
			}
			return err
		})
	}
	return contents, reads.Wait()
}

// runsIn returns the runs of a file, as far as they can be read.
func runsIn(data []byte) (runs []run, _ error) {
	for len(data) > 0 {
		r, err := firstRun(data, inFile)
		if err != nil {
			return runs, err
		}
		runs, data = append(runs, r), data[len(r.encoded):]
	}
	return runs, nil
}

package archive

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// ledger notes what was in the lake when a day was last archived. It spares the job
// a comparison of rows, and tells retention what it may drop. Losing it loses nothing.
type ledger struct {
	Version int             `json:"version"`
	Files   int             `json:"files"` // in the archive's day
	Parts   map[string]part `json:"parts"` // by otel_date
	key     string
}

// part describes one partition's rows of the day, in terms that compaction does not change.
type part struct {
	Rows   int64 `json:"rows"`
	Newest int64 `json:"newest"`
}

func partsOf(files []lake.File) map[string]part {
	parts := map[string]part{}
	for _, f := range files {
		n, known := f.Rows()
		if !known {
			n = f.Size
		}
		date := f.Partition(rows.DateColumn)
		parts[date] = part{parts[date].Rows + n, max(parts[date].Newest, f.Newest())}
	}
	return parts
}

func readLedger(ctx context.Context, to store.Store, source *lake.Table, day vector.Day) (*ledger, error) {
	// Several lakes may share an archive.
	url := source.Store.URL("")
	key := fmt.Sprintf("%sarchived/%s/%s-%x.json", lake.StateFolder, path.Base(url), day, delta.Sum([]byte(url)))
	l := &ledger{key: key}
	data, err := store.Get(ctx, to, key)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	if json.Unmarshal(data, l) != nil || l.Parts == nil {
		l.Files, l.Parts = 0, map[string]part{}
	}
	return l, nil
}

// lacking returns all the files of each partition that has changed.
func (l *ledger) lacking(files []lake.File) []lake.File {
	now := partsOf(files)
	return slices.DeleteFunc(slices.Clone(files), func(f lake.File) bool {
		date := f.Partition(rows.DateColumn)
		return l.Parts[date] == now[date]
	})
}

func (l *ledger) record(ctx context.Context, to store.Store, files []lake.File) error {
	l.Version = 1
	maps.Copy(l.Parts, partsOf(files))
	data, _ := json.Marshal(l)
	return to.Put(ctx, l.key, store.Bytes(data))
}

// dayOf returns the ingest day of all a file's rows, if the file tells it.
func dayOf(f lake.File) (vector.Day, bool) {
	day, err := vector.ParseDay(f.Tag(lake.IngestDayTag) + f.Partition(hive.DateColumn))
	return day, err == nil
}

// byIngestDay lists each file under every day of which it may have rows.
func byIngestDay(t *lake.Table, files []lake.File) map[vector.Day][]lake.File {
	days := map[vector.Day][]lake.File{}
	for _, f := range files {
		first, told := dayOf(f)
		last := first
		if !told { // Another engine rewrote it.
			first = vector.DayOf(time.UnixMilli(f.Newest()))
			last = first
			if from, to, ok := f.ParseStats().TimeRange(rows.IngestTimeColumn); ok {
				first, last = vector.DayOf(from), vector.DayOf(to)
			} else if date, err := vector.ParseDay(f.Partition(rows.DateColumn)); err == nil && t.Schema.HasField(rows.IngestTimeColumn) {
				first = max(min(date, last)-1, last-366)
			}
		}
		for day := first; day <= last; day++ {
			days[day] = append(days[day], f)
		}
	}
	return days
}

// Archived returns those of the files all of whose rows are in the archive.
// They must be whole partitions of the table.
func Archived(ctx context.Context, to store.Store, t *lake.Table, files []lake.File) ([]lake.File, error) {
	waiting := map[string]bool{}
	for day, ofDay := range byIngestDay(t, files) {
		done, err := readLedger(ctx, to, t, day)
		if err != nil {
			return nil, err
		}
		for _, f := range done.lacking(ofDay) {
			waiting[f.Key] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(files), func(f lake.File) bool { return waiting[f.Key] }), nil
}

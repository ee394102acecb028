package archive

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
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
	// Lineage tells other rows of the same count and time, such as a RESTORE and a DELETE can leave.
	// It is zero in a ledger of the first two releases.
	Lineage uint64 `json:"lineage,omitempty"`
}

// covers reports whether a part that was archived is still the same.
func (p part) covers(now part) bool {
	return p.Rows == now.Rows && p.Newest == now.Newest && (p.Lineage == 0 || p.Lineage == now.Lineage)
}

func partsOf(files []table.File) map[string]part {
	parts := map[string]part{}
	for _, f := range files {
		n, known := f.Rows()
		if !known {
			n = f.Size
		}
		date := f.Partition(rows.DateColumn)
		p := parts[date]
		parts[date] = part{p.Rows + n, max(p.Newest, f.Newest.UnixMilli()), p.Lineage + table.LineageOf(f)}
	}
	return parts
}

func readLedger(ctx context.Context, to store.Store, source *table.Snapshot, day vector.Day) (*ledger, error) {
	// Several lakes may share an archive.
	url := source.Store.URL("")
	key := fmt.Sprintf("%sarchived/%s/%s-%x.json", table.StateFolder, path.Base(url), day, delta.Sum([]byte(url)))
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
func (l *ledger) lacking(files []table.File) []table.File {
	now := partsOf(files)
	return table.Select(files, func(f table.File) bool {
		date := f.Partition(rows.DateColumn)
		return !l.Parts[date].covers(now[date])
	})
}

// hasExactly is false for files that it lacks, and for those that it covers without their lineage.
func (l *ledger) hasExactly(files []table.File) bool {
	for date, now := range partsOf(files) {
		if l.Parts[date] != now {
			return false
		}
	}
	return true
}

func (l *ledger) record(ctx context.Context, to store.Store, files []table.File) error {
	l.Version = 1
	maps.Copy(l.Parts, partsOf(files))
	data, _ := json.Marshal(l)
	return to.Put(ctx, l.key, store.Bytes(data))
}

// byIngestDay lists each file under every day of which it may have rows.
func byIngestDay(s *table.Snapshot) map[vector.Day][]table.File {
	days := map[vector.Day][]table.File{}
	for _, f := range s.Files {
		first, last := ingestDays(s, f)
		for day := first; day <= last; day++ {
			days[day] = append(days[day], f)
		}
	}
	return days
}

func ingestDays(s *table.Snapshot, f table.File) (first, last vector.Day) {
	if f.IngestDay != table.NoDay {
		return f.IngestDay, f.IngestDay
	}
	// Another engine rewrote the file.
	if from, to, ok := f.Stats().TimeRange(rows.IngestTimeColumn); ok {
		return vector.DayOf(from), vector.DayOf(to)
	}
	written := vector.DayOf(f.Newest)
	if f.Date != table.NoDay && s.Schema.HasField(rows.IngestTimeColumn) {
		return max(min(f.Date, written)-1, written-366), written
	}
	return written, written
}

// Archived returns those of a snapshot's files all of whose rows are in the archive.
// The snapshot must have whole partitions of its table.
func Archived(ctx context.Context, to store.Store, s *table.Snapshot) ([]table.File, error) {
	waiting := map[string]bool{}
	filesOf := byIngestDay(s)
	for _, day := range slices.Sorted(maps.Keys(filesOf)) {
		done, err := readLedger(ctx, to, s, day)
		if err != nil {
			return nil, err
		}
		for _, f := range done.lacking(filesOf[day]) {
			waiting[f.Key] = true
		}
	}
	return table.Select(s.Files, func(f table.File) bool { return !waiting[f.Key] }), nil
}

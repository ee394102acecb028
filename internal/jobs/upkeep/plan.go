// Package upkeep keeps tables small and quick to read: it compacts, drops old
// days, vacuums, cleans up the log, and verifies. Any number of processes may do
// so at once, beside the writers.
package upkeep

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// tierTag counts the tiers through which a file's rows have passed.
const tierTag = "lakehouse.tier"

// A tier is merged into the next when it has this many files. At a commit every 30
// seconds, that leaves about 16 files in the third, which merge when the day is over.
var fanIn = []int{10, 18}

const (
	finalTier = 3
	// A file this small costs less to rewrite than to keep.
	trivialSize = 1 << 20
	// These keep a merge well within lake.MaxDraftAge, and its commit small.
	maxRows, maxBytes, maxInputs = 40_000_000, 2 << 30, 1000
	// DayGrace is how long after midnight the day's last commits are expected.
	DayGrace = 15 * time.Minute
)

// Policy says what to compact.
type Policy struct {
	TargetSize int64
	// Quiet is how long a past date must go without new rows to count as finished.
	Quiet time.Duration
	// All merges every small file now, as if each day were finished.
	All bool
}

// merge is some files that are to become one.
type merge struct {
	inputs []lake.File
	tier   int
	// partial means that the inputs are only some of those that belong together, so
	// that the output should be merged again.
	partial bool
}

// split cuts a merge that has too many inputs into even parts.
func (m merge) split() []merge {
	if len(m.inputs) <= maxInputs {
		return []merge{m}
	}
	count := (len(m.inputs) + maxInputs - 1) / maxInputs
	var parts []merge
	for inputs := range slices.Chunk(m.inputs, (len(m.inputs)+count-1)/count) {
		// Not the final tier, whose files are spared from being rewritten.
		parts = append(parts, merge{inputs: inputs, tier: min(m.tier, finalTier-1), partial: true})
	}
	return parts
}

func tierOf(f lake.File) int {
	tier, _ := strconv.Atoi(f.Tag(tierTag))
	return min(max(tier, 0), finalTier)
}

func sizeOf(files []lake.File) (size int64) {
	for _, f := range files {
		size += f.Size
	}
	return size
}

// plan groups files by partition and ingest day. Files with a deletion vector are
// left to the engine that deleted from them.
func (p Policy) plan(t *lake.Table, now time.Time) []merge {
	p.TargetSize = min(p.TargetSize, maxBytes)
	groups := map[string][]lake.File{}
	for _, f := range t.Files {
		if f.DeletionVector == nil && f.Size < p.TargetSize && (f.Size < p.TargetSize/2 || tierOf(f) == 0) {
			key := []string{f.Tag(lake.IngestDayTag)}
			for _, name := range t.Partitions {
				key = append(key, strconv.Quote(f.Partition(name)))
			}
			groups[strings.Join(key, "/")] = append(groups[strings.Join(key, "/")], f)
		}
	}
	var merges []merge
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		files := groups[key]
		slices.SortStableFunc(files, func(a, b lake.File) int { return int(min(max(a.Newest()-b.Newest(), -1), 1)) })
		if p.All || p.finished(files, now) {
			merges = append(merges, p.planFinished(files)...)
		} else {
			merges = append(merges, p.planTiers(files)...)
		}
	}
	return merges
}

func (p Policy) finished(files []lake.File, now time.Time) bool {
	newest, today := files[len(files)-1], vector.DayOf(now.Add(-DayGrace))
	if ingested, err := vector.ParseDay(newest.Tag(lake.IngestDayTag)); err == nil && ingested < today {
		return true
	}
	written := time.UnixMilli(newest.Newest())
	date, err := vector.ParseDay(newest.Partition(rows.DateColumn))
	return (err == nil && date < today || vector.DayOf(written) < today) && now.Sub(written) >= p.Quiet
}

func (p Policy) planFinished(files []lake.File) []merge {
	// A finished file is rewritten for latecomers only once they match it in size.
	total := sizeOf(files)
	files = slices.DeleteFunc(files, func(f lake.File) bool {
		return !p.All && tierOf(f) == finalTier && f.Size > trivialSize && 2*f.Size > total
	})
	var merges []merge
	for _, bin := range p.bins(files) {
		// A lone fresh file of ours is rewritten too: that sorts it and adds Bloom filters.
		if len(bin) > 1 || tierOf(bin[0]) == 0 && bin[0].Tag(lake.IngestDayTag) != "" {
			merges = append(merges, merge{inputs: bin, tier: finalTier}.split()...)
		}
	}
	return merges
}

func (p Policy) planTiers(files []lake.File) []merge {
	var merges []merge
	for tier := range finalTier {
		bins := p.bins(slices.DeleteFunc(slices.Clone(files), func(f lake.File) bool { return tierOf(f) != tier }))
		for i, bin := range bins {
			if full := i < len(bins)-1; full && len(bin) > 1 || tier < len(fanIn) && len(bin) >= fanIn[tier] {
				merges = append(merges, merge{inputs: bin, tier: tier + 1}.split()...)
			}
		}
	}
	return merges
}

// bins cuts files, in order, into runs of at most the target size.
func (p Policy) bins(files []lake.File) [][]lake.File {
	var bins [][]lake.File
	var size, count int64
	for _, f := range files {
		n, _ := f.Rows()
		if size, count = size+f.Size, count+n; len(bins) == 0 || size > p.TargetSize || count > maxRows {
			bins, size, count = append(bins, nil), f.Size, n
		}
		bins[len(bins)-1] = append(bins[len(bins)-1], f)
	}
	return bins
}

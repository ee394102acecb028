package upkeep

import (
	"maps"
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// A log or span is sorted once: when its group has a file's worth of unsorted rows, or its day is over. Until
// then small files are only joined, to keep them few. A tier is joined into the next when it has this many
// files. At a commit every 30 seconds, that leaves about 16 files in the third.
//
// Metrics are also sorted on their way into the third tier, since a query must read all points of an unsorted file.
var fanIn = []int{10, 18}

const (
	finalTier = 3
	// A file is not joined once it is this part of the target size. So few can wait for their sorting.
	unjoinedFiles = 32
	// mostUnsortedPoints is how many points of a group may wait to be sorted.
	mostUnsortedPoints = 2_000_000
	// A file this small costs less to rewrite than to keep.
	trivialSize = 1 << 20
	// These keep a merge well within table.MaxPendingAge, and its commit small.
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
	// Index also writes anew each file that lacks its index of words or of series.
	Index bool
}

// merge is some files that are to become one.
type merge struct {
	inputs []table.File
	tier   int
	join   bool // see table.Rewrite.Join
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
		parts = append(parts, merge{inputs: inputs, tier: min(m.tier, finalTier-1), join: true, partial: true})
	}
	return parts
}

// plan groups files by partition and ingest day. Files with deleted rows, or with values
// that we cannot read, are left to the engine that made them so.
func (p Policy) plan(s *table.Snapshot, now time.Time) []merge {
	p.TargetSize = min(p.TargetSize, maxBytes)
	groups := map[string][]table.File{}
	for _, f := range s.Files {
		if !p.mayMerge(f) || f.HasDeletions() || !s.CanCopy(f) {
			continue
		}
		key := s.GroupOf(f)
		groups[key] = append(groups[key], f)
	}
	var merges []merge
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		files := groups[key]
		slices.SortStableFunc(files, func(a, b table.File) int { return a.Newest.Compare(b.Newest) })
		if p.All || p.finished(files[len(files)-1], now) {
			merges = append(merges, p.planFinished(files)...)
		} else {
			merges = append(merges, p.planTiers(files, role.IsBySeries(s.Schema))...)
		}
	}
	if p.Index {
		merges = append(merges, indexing(s, merges)...)
	}
	return merges
}

// indexing plans to write each file by itself that lacks an index, and is in none of some merges.
func indexing(s *table.Snapshot, planned []merge) (merges []merge) {
	if !vector.Supports(s.FileColumns()) {
		return nil
	}
	hasWords, bySeries := len(role.Searched(s.FileColumns()).All()) > 0, role.IsBySeries(s.Schema)
	isPlanned := map[string]bool{}
	for _, m := range planned {
		for _, f := range m.inputs {
			isPlanned[f.Key] = true
		}
	}
	for _, f := range s.Files {
		lacksOne := hasWords && f.LacksIndex() || bySeries && f.Series == ""
		if lacksOne && !isPlanned[f.Key] && !f.HasDeletions() && s.CanCopy(f) {
			merges = append(merges, merge{inputs: []table.File{f}, tier: finalTier})
		}
	}
	return merges
}

// mayMerge reports whether a file is small, or waits to be sorted. Another engine's is left alone from the target size.
func (p Policy) mayMerge(f table.File) bool {
	if isUnsorted(f) {
		return f.IngestDay != table.NoDay || f.Size < p.TargetSize
	}
	return f.Size < p.TargetSize/2
}

func isUnsorted(f table.File) bool { return f.Tier == 0 || f.Joined }

// finished reports, from a group's newest file, whether the group is likely to get no more.
func (p Policy) finished(newest table.File, now time.Time) bool {
	isPast := func(day vector.Day) bool { return day != table.NoDay && day < vector.DayOf(now.Add(-DayGrace)) }
	quiet := now.Sub(newest.Newest) >= p.Quiet
	return isPast(newest.IngestDay) || quiet && (isPast(newest.Date) || isPast(vector.DayOf(newest.Newest)))
}

func (p Policy) planFinished(files []table.File) []merge {
	// A finished file is rewritten for latecomers only once they match it in size.
	total := table.SizeOf(files)
	files = slices.DeleteFunc(files, func(f table.File) bool {
		return !p.All && f.Tier >= finalTier && f.Size > trivialSize && 2*f.Size > total
	})
	var merges []merge
	for _, bin := range p.bins(files) {
		merges = append(merges, sorting(bin)...)
	}
	return merges
}

// planTiers plans for a group that is still growing.
func (p Policy) planTiers(files []table.File, bySeries bool) []merge {
	bins := p.bins(table.Select(files, func(f table.File) bool { return f.Tier < finalTier }))
	if len(bins) == 0 {
		return nil
	}
	var merges []merge
	for _, full := range bins[:len(bins)-1] {
		merges = append(merges, sorting(full)...)
	}
	growing := bins[len(bins)-1]
	if unsorted := table.Select(growing, isUnsorted); bySeries && isEnoughToSort(unsorted) {
		return append(merges, merge{inputs: unsorted, tier: len(fanIn)}.split()...)
	}
	for tier, enough := range fanIn {
		small := table.Select(growing, func(f table.File) bool {
			return f.Tier == tier && f.Size < p.TargetSize/unjoinedFiles
		})
		if len(small) >= enough {
			merges = append(merges, merge{inputs: small, tier: tier + 1, join: true}.split()...)
		}
	}
	return merges
}

// isEnoughToSort reports whether some files of metrics are worth sorting before their group is full.
func isEnoughToSort(files []table.File) bool {
	points, _ := table.RowsOf(files)
	joined := table.Select(files, func(f table.File) bool { return f.Joined })
	return points >= mostUnsortedPoints || len(joined) >= fanIn[len(fanIn)-1]
}

// sorting plans the last merge of some files. A lone file of ours gets one too, unless it is sorted.
func sorting(files []table.File) []merge {
	if len(files) == 1 && (!isUnsorted(files[0]) || files[0].IngestDay == table.NoDay) {
		return nil
	}
	return merge{inputs: files, tier: finalTier}.split()
}

// bins cuts files, in order, into runs of at most the target size. A larger file is a run by itself.
func (p Policy) bins(files []table.File) (bins [][]table.File) {
	var size, rows int64
	for _, f := range files {
		count, _ := f.Rows()
		if len(bins) == 0 || size+f.Size > p.TargetSize || rows+count > maxRows {
			bins = append(bins, nil)
			size, rows = 0, 0
		}
		bins[len(bins)-1] = append(bins[len(bins)-1], f)
		size += f.Size
		rows += count
	}
	return bins
}

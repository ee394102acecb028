package records

import (
	"context"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// NewestFirst scans the files by their latest time. Floor returns the time before which no row is wanted
// any more, or zero. The scan ends when no file can reach that.
func (t Table) NewestFirst(ctx context.Context, scan scanner.Scan, floor func() time.Time, visit PlacedVisit) error {
	return newestFirst{scan, floor, visit}.run(ctx, t)
}

// OldestFirst is NewestFirst from the other end.
func (t Table) OldestFirst(ctx context.Context, scan scanner.Scan, ceiling func() time.Time, visit PlacedVisit) error {
	parts := t.OldestParts(scan.Period)
	var byKey map[string]int
	scan.Files, byKey = FilesOf(parts)
	for f, read := range t.EachFile(ctx, scan) {
		p := parts[byKey[f.Key]]
		if last := ceiling(); !last.IsZero() && p.First.After(last) {
			break
		}
		if err := read(visit.In(p)); err != nil {
			return err
		}
	}
	return nil
}

// newestFirst is a scan for the newest of something.
type newestFirst struct {
	scanner.Scan // without its Files
	// floor returns the time before which no row is wanted any more. It is zero until enough are found.
	floor func() time.Time
	visit PlacedVisit
}

// A scan fetches ahead, which is wasted after an early stop. So it gets a few small files at first, and groupGrowth
// times as much each time that those were not enough. If they had no match at all, it gets rareGrowth times as much.
const firstGroupFiles, firstGroupBytes, groupGrowth, rareGrowth = 4, 1 << 20, 4, 256

// mostSplits bounds the scans that must wait for each other, since each part of a split file takes its own.
const mostSplits = 2

// run visits the parts by their latest time, until none of the rest can reach the floor.
func (n newestFirst) run(ctx context.Context, t Table) error {
	parts := newestParts(t.partsWithin(n.Period))
	for scale := 1; ; {
		floor := n.floor()
		parts = slices.DeleteFunc(parts, func(p Part) bool { return p.Last.Before(floor) })
		if len(parts) == 0 {
			return nil
		}
		group := parts[:groupSize(parts, scale)]
		hasMatch, err := n.readGroup(ctx, t, group)
		if err != nil {
			return err
		}
		growth := rareGrowth
		if hasMatch {
			growth = groupGrowth
		}
		parts, scale = parts[len(group):], min(scale*growth, 1<<20)
	}
}

// newestParts puts whole files in order, and splits the newest large ones.
func newestParts(files []Part) (parts []Part) {
	byLatest := func(a, b Part) int { return b.Last.Compare(a.Last) }
	slices.SortStableFunc(files, byLatest)
	for i, whole := range files {
		if splits := len(parts) - i; splits < mostSplits {
			parts = append(parts, whole.newestApart()...)
		} else {
			parts = append(parts, whole)
		}
	}
	slices.SortStableFunc(parts, byLatest)
	return parts
}

// groupSize counts the leading parts that go into one scan, which has one period.
func groupSize(parts []Part, scale int) int {
	var size int64
	for i, p := range parts {
		size += p.Size
		if i > 0 && (i == scale*firstGroupFiles || size > int64(scale)*firstGroupBytes || p.period != parts[0].period) {
			return i
		}
	}
	return len(parts)
}

func (n newestFirst) readGroup(ctx context.Context, t Table, group []Part) (hasMatch bool, _ error) {
	scan := n.Scan
	var byKey map[string]int
	scan.Files, byKey = FilesOf(group)
	scan.Period = group[0].period
	scan.Period.Since = Later(scan.Period.Since, n.floor().Truncate(time.Microsecond)) // as the scan has its times
	var visit PlacedVisit = func(batch arrow.RecordBatch, live []int32, start Place) error {
		hasMatch = hasMatch || len(live) > 0
		return n.visit(batch, live, start)
	}
	for f, read := range t.EachFile(ctx, scan) {
		p := group[byKey[f.Key]]
		if p.Last.Before(n.floor()) {
			break
		}
		if err := read(visit.In(p)); err != nil {
			return false, err
		}
	}
	return hasMatch, nil
}

// largeFile is the size from which a file has enough row groups for a narrow period to skip most of them.
const largeFile = 16 << 20

// newestApart splits the last 32nd of its time off a large file, since that often holds enough.
func (p Part) newestApart() []Part {
	from, to := Later(p.First, p.period.Since), p.Last
	if !p.period.Until.IsZero() {
		to = Earlier(to, p.period.Until)
	}
	cut := to.Add(-to.Sub(from) / 32).Truncate(time.Microsecond)
	if p.Size < largeFile || p.Last.Equal(endOfTime) || !cut.After(from) {
		return []Part{p}
	}
	newer, older := p, p
	newer.period.Since, newer.First = cut, cut
	older.period.Until, older.Last = cut, cut.Add(-time.Nanosecond)
	return []Part{newer, older}
}

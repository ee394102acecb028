package stored

import (
	"slices"

	"github.com/prometheus/prometheus/model/histogram"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/samples"
)

// block has the selected runs of a part of a file, and their points while those are needed.
type block struct {
	file    file
	runs    []run
	members []*member // of each run
	// topic is that under which its points are remembered.
	topic string

	// firstUse and lastUse are the places of the first and the last series that need it.
	firstUse, lastUse int
	points            *blockPoints
	// held is what they count against the query. Those that the server remembers are its own.
	held int
}

// size estimates the bytes of memory that all its points take.
func (b *block) size() (size int) {
	const perHistogram = 512
	for i, r := range b.runs {
		perPoint := 8 * (1 + len(b.members[i].picked))
		if b.members[i].isNative() {
			perPoint += perHistogram
		}
		size += perPoint * int(r.points)
	}
	return size
}

// isNative reports whether it has one selected series, of histograms.
func (m *member) isNative() bool {
	return m.instrument == pmetric.MetricTypeExponentialHistogram && len(m.picked) > 0
}

// blockPoints never changes once it is packed, so that queries can share it.
type blockPoints struct {
	runs []runPoints

	times, starts []int64
	numbers       []float64 // those of one point follow each other
	histograms    []*histogram.FloatHistogram

	size    int
	refusal error
}

// runPoints says where a run's points begin in each list.
type runPoints struct {
	count, times, starts, values int32
	// hasOneStart says that all of them have the first.
	hasOneStart bool
}

// reset makes room for all the points of a block, and reuses the memory.
func (p *blockPoints) reset(b *block) {
	var points, numbers, histograms int32
	p.runs, p.refusal = p.runs[:0], nil
	for i, r := range b.runs {
		values, width := &numbers, int32(len(b.members[i].picked))
		if b.members[i].isNative() {
			values = &histograms
		}
		p.runs = append(p.runs, runPoints{times: points, starts: points, values: *values})
		points, *values = points+r.points, *values+width*r.points
	}
	p.times, p.starts = lengthened(p.times, points), lengthened(p.starts, points)
	p.numbers, p.histograms = lengthened(p.numbers, numbers), lengthened(p.histograms, histograms)
}

func lengthened[T any](s []T, length int32) []T { return slices.Grow(s[:0], int(length))[:length] }

// packed returns a copy that takes no more room than it must, and leaves the original in disorder.
// Most runs have one start, and the times of the run before.
func (p *blockPoints) packed(b *block) *blockPoints {
	times, starts, numbers, histograms := p.times[:0], p.starts[:0], p.numbers[:0], p.histograms[:0]
	runs, lastTimes, size := make([]runPoints, len(p.runs)), 0, 0
	for i, from := range p.runs {
		ownTimes, ownStarts := p.times[from.times:][:from.count], p.starts[from.starts:][:from.count]
		if !slices.Equal(ownTimes, times[lastTimes:]) {
			lastTimes, times = len(times), append(times, ownTimes...)
		}
		to := runPoints{count: from.count, times: int32(lastTimes), starts: int32(len(starts))}
		to.hasOneStart = !slices.ContainsFunc(ownStarts, func(start int64) bool { return start != ownStarts[0] })
		if to.hasOneStart {
			ownStarts = ownStarts[:min(from.count, 1)]
		}
		starts = append(starts, ownStarts...)
		if m := b.members[i]; m.isNative() {
			to.values = int32(len(histograms))
			histograms = append(histograms, p.histograms[from.values:][:from.count]...)
		} else {
			count := int(from.count) * len(m.picked)
			to.values, numbers = int32(len(numbers)), append(numbers, p.numbers[from.values:][:count]...)
		}
		runs[i] = to
	}
	defer clear(p.histograms)
	for _, h := range histograms {
		size += 8 + h.Size()
	}
	const perRun = 20
	return &blockPoints{
		runs: runs, times: slices.Clone(times), starts: slices.Clone(starts), numbers: slices.Clone(numbers),
		histograms: slices.Clone(histograms), refusal: p.refusal,
		size: size + perRun*len(runs) + 8*(len(times)+len(starts)+len(numbers)),
	}
}

// appendTo adds the points of one of a run's series that lie in an interval.
func (p *blockPoints) appendTo(
	points []samples.Point, place int32, of origin, during samples.Interval,
) []samples.Point {
	r, width := p.runs[place], len(of.picked)
	points = slices.Grow(points, int(r.count))
	for i, time := range p.times[r.times:][:r.count] {
		if !during.Has(time) {
			continue
		}
		at := samples.Point{Time: time, Start: p.starts[r.starts]}
		if !r.hasOneStart {
			at.Start = p.starts[int(r.starts)+i]
		}
		switch {
		case of.number == presence:
		case of.instrument == pmetric.MetricTypeExponentialHistogram:
			at.Histogram = p.histograms[int(r.values)+i]
		default:
			at.Number = p.numbers[int(r.values)+i*width+of.number]
		}
		points = append(points, at)
	}
	return points
}

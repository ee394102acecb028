package records

import (
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// A trace may pause for any time, as while a job waits in a queue. But a search cannot look for the rest of each
// trace in every file of a large table. So it looks as far as is cheap, and says how far that was.
const (
	// LeastMargin is searched whatever it costs.
	LeastMargin = 30 * time.Minute
	// A wider margin may add so many rows and files to those of the period.
	marginRows, marginFiles = 1_000_000, 100
)

// Margin returns how far before and after a period the rest of its traces is to be looked for,
// and whether that takes in the whole table.
func (t Table) Margin(period table.Period) (margin time.Duration, isWhole bool) {
	const century = 100 * 365 * 24 * time.Hour
	parts := t.partsWithin(table.Period{})
	ownRows, ownFiles := costOf(parts, period)
	for margin = LeastMargin; margin < century; margin *= 2 {
		reach := Widened(period, margin)
		isBeyond := func(p Part) bool { return p.First.Before(reach.Since) || !p.Last.Before(reach.Until) }
		if !slices.ContainsFunc(parts, isBeyond) {
			return margin, true
		}
		if rows, files := costOf(parts, Widened(period, 2*margin)); rows-ownRows > marginRows ||
			files-ownFiles > marginFiles {
			break
		}
	}
	return margin, false
}

// Spanning returns the period from the first of some times to the last. There must be one.
func Spanning(times ...time.Time) table.Period {
	return table.Period{
		Since: slices.MinFunc(times, time.Time.Compare), Until: slices.MaxFunc(times, time.Time.Compare),
	}
}

// Widened adds a margin at both ends of a period.
func Widened(period table.Period, margin time.Duration) table.Period {
	return table.Period{Since: period.Since.Add(-margin), Until: period.Until.Add(margin)}
}

// costOf estimates what a scan of a period reads. It takes a file's rows to be spread evenly over its time.
func costOf(parts []Part, period table.Period) (rows float64, files int) {
	for _, p := range parts {
		overlap := Earlier(p.Last, period.Until).Sub(Later(p.First, period.Since))
		if overlap < 0 {
			continue
		}
		count, _ := p.Rows()
		rows += float64(count) * (float64(overlap) + 1) / (float64(p.Last.Sub(p.First)) + 1)
		files++
	}
	return rows, files
}

package records

import (
	"slices"
	"sort"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// mostHints bounds the periods against which the statistics of each row group are tried.
const mostHints = 128

// DuringAny returns the Period and the condition of a scan for the records of some periods, which have both their ends.
// There must be one.
func (t Table) DuringAny(periods []table.Period) (table.Period, expr.Expr) {
	periods = slices.SortedFunc(slices.Values(periods), func(a, b table.Period) int { return a.Since.Compare(b.Since) })
	periods = joined(periods, 0)
	coarse := periods
	for slack := time.Second; len(coarse) > mostHints; slack *= 2 {
		coarse = joined(coarse, slack)
	}
	var hints []expr.Expr
	for _, period := range coarse {
		hints = append(hints, t.During(period))
	}
	isWithin := t.Times().Where(func(at time.Time) bool {
		next := sort.Search(len(periods), func(i int) bool { return periods[i].Until.After(at) })
		return next < len(periods) && !at.Before(periods[next].Since)
	})
	return Spanning(periods[0].Since, periods[len(periods)-1].Until), expr.And(expr.Hint(expr.Or(hints...)), isWithin)
}

// joined makes one of the periods that lie at most so far apart. They are in the order of their starts.
func joined(periods []table.Period, slack time.Duration) (all []table.Period) {
	for _, period := range periods {
		if last := len(all) - 1; last >= 0 && period.Since.Sub(all[last].Until) <= slack {
			all[last].Until = Later(all[last].Until, period.Until)
		} else {
			all = append(all, period)
		}
	}
	return all
}

package analysis

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// Difference is a value that the selected spans have more often than the others.
type Difference struct {
	Attribute, Value string
	// Selected and Other are the shares of each that have it, from 0 to 1.
	Selected, Other float64

	// certain is how much of the difference is unlikely to be chance.
	certain float64
}

// Comparison has the most telling difference first.
type Comparison struct {
	Differences     []Difference
	Selected, Other Sample

	cannotSelect bool
}

// NoStatus is what to say of the failures in a table whose schema has no column for a span's status.
const NoStatus = "The table does not keep the status of spans, so it cannot tell which have failed."

// Describe says what was compared, or why nothing was found.
func (c Comparison) Describe() string {
	switch {
	case c.Selected.Of+c.Other.Of == 0:
		return "There are no spans to compare."
	case c.cannotSelect:
		return NoStatus
	case c.Selected.Of == 0:
		return fmt.Sprintf("None of the %s is selected, so there is nothing to compare.",
			spans(Sample{c.Other.Of, c.Other.Of}))
	case c.Other.Of == 0:
		return fmt.Sprintf("All of the %s are selected. A longer period may have others to compare them with.",
			spans(Sample{c.Selected.Of, c.Selected.Of}))
	}
	compared := fmt.Sprintf("Selected: %s. Others: %s.", spans(c.Selected), spans(c.Other))
	if len(c.Differences) == 0 {
		return compared + " No value sets them apart."
	}
	return compared
}

func spans(s Sample) string {
	all := english.Plural(int(s.Of), "span", "")
	if s.IsWhole() {
		return all
	}
	return fmt.Sprintf("a random sample of %s out of %s", humanize.Comma(s.Taken), all)
}

// Selects reports whether a query has a condition by which Compare can part its spans.
func Selects(q search.TraceQuery) bool { return q.Failed || q.MinDuration > 0 || q.MaxDuration > 0 }

const (
	// comparedSpans is the size of each side's sample. A share is then within half a percent, 19 times in 20.
	comparedSpans = 40_000
	// leastDifference is the smallest that is worth a reader's time.
	leastDifference = 0.05
	// spanNameKey is that under which a span's name counts among its attributes.
	spanNameKey = "span.name"
)

// Compare ranks the values that set the failed or slow spans of a query apart from the others that the rest
// of it finds.
func Compare(ctx context.Context, t records.Table, q search.TraceQuery) (Comparison, error) {
	selection := search.TraceQuery{Failed: q.Failed, MinDuration: q.MinDuration, MaxDuration: q.MaxDuration}
	q.Failed, q.MinDuration, q.MaxDuration = false, 0, 0
	among, err := q.Condition(t)
	if err != nil {
		return Comparison{}, err
	}
	selects, _ := selection.Condition(t) // It asks less of the table than the query does.
	sides := [2]*reservoir{newReservoir(comparedSpans), newReservoir(comparedSpans)}
	scan := scanner.Scan{
		Files: t.Readable(q.Period), Period: q.Period, Where: among,
		Columns: t.Only(expr.Columns(selects), []string{table.RowID.Name}),
	}
	err = t.EachBatch(ctx, scan, func(batch arrow.RecordBatch, live []int32) error {
		idOf, isSelected := rowIDs(batch), expr.Over(selects, batch)
		for _, row := range live {
			if isSelected(int(row)) {
				sides[0].add(idOf(row))
			} else {
				sides[1].add(idOf(row))
			}
		}
		return nil
	})
	c, counts := Comparison{Selected: sides[0].sample(), Other: sides[1].sample()}, newValueCounts(t)
	c.cannotSelect = selection.Failed && t.Column.Status == ""
	if err != nil || c.Selected.Of == 0 || c.Other.Of == 0 {
		return c, err
	}
	fields := map[string]records.Field[string]{
		records.ServiceKey: t.Services(), spanNameKey: records.Texts(t.Column.SpanName),
	}
	for side, picked := range sides { // The selected come first, so that none of their values is left out for others'.
		if err := counts.read(ctx, scanner.Scan{Files: scan.Files, Rows: picked.rows()}, side, fields); err != nil {
			return c, err
		}
	}
	c.rank(counts)
	return c, nil
}

func (c *Comparison) rank(counts *valueCounts) {
	selected, other := float64(c.Selected.Taken), float64(c.Other.Taken)
	for key, ofKey := range counts.byKey {
		for value, count := range ofKey.byValue {
			d := Difference{key, value, float64(count[0]) / selected, float64(count[1]) / other, 0}
			isAnID := count[0] == 1 && selected > 1 // Each span's own is as rare as any other's.
			if d.Selected-d.Other >= leastDifference && !isAnID {
				least, _ := likelyShares(d.Selected, selected)
				_, most := likelyShares(d.Other, other)
				d.certain = least - most
				c.Differences = append(c.Differences, d)
			}
		}
	}
	slices.SortFunc(c.Differences, func(a, b Difference) int {
		return cmp.Or(cmp.Compare(b.certain, a.certain),
			strings.Compare(a.Attribute, b.Attribute), strings.Compare(a.Value, b.Value))
	})
}

// likelyShares returns Wilson's interval of 95% around a share that was seen among so many.
func likelyShares(share, count float64) (least, most float64) {
	const z = 1.96
	middle, spread := share+z*z/(2*count), z*math.Sqrt(share*(1-share)/count+z*z/(4*count*count))
	return (middle - spread) / (1 + z*z/count), (middle + spread) / (1 + z*z/count)
}

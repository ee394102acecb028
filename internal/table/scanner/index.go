package scanner

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/index"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// askIndex looks the condition's terms up, and reports whether any row group may still match.
// It asks for the first term of each list, which mostly settles it, and only then for the others.
func (s *fileScan) askIndex(layout *index.Layout) (mayMatch bool, _ error) {
	s.answers = index.Answers{Layout: layout}
	lists := expr.SoughtTerms(s.wanted, layout.Covers)
	if len(lists) == 0 {
		return true, nil
	}
	var firsts []index.Term
	for _, list := range lists {
		firsts = append(firsts, list[0])
	}
	for _, terms := range [][]index.Term{firsts, slices.Concat(lists...)} {
		if err := s.lookUp(terms); err != nil || !s.someGroupMayMatch() {
			return false, err
		}
	}
	return true, nil
}

func (s *fileScan) someGroupMayMatch() bool {
	for group := range s.answers.Layout.Groups {
		facts := func(column string) expr.Column { return expr.Column{Lacks: s.answers.Lacks(group, column)} }
		if expr.MayMatch(s.wanted, facts) {
			return true
		}
	}
	return false
}

// lookUp fetches the pages of some terms side by side.
func (s *fileScan) lookUp(terms []index.Term) error {
	layout := s.answers.Layout
	if layout.Inline != nil {
		return nil
	}
	terms = slices.DeleteFunc(terms, s.answers.Knows)
	slices.SortFunc(terms, func(a, b index.Term) int {
		return cmp.Or(cmp.Compare(layout.PageOf(a), layout.PageOf(b)), cmp.Compare(a, b))
	})
	terms = slices.Compact(terms)
	var pages []datafile.Range
	for _, t := range terms {
		pages = append(pages, datafile.Range{Start: layout.PageOf(t), End: layout.PageOf(t) + layout.PageSize})
	}
	s.source.plan(slices.Clone(pages), layout.PageSize, lookUpBytesAhead)
	defer s.source.plan(nil, 0, 0) // The footer's read may reach into these pages.
	page := takeBuffer(layout.PageSize)
	defer releaseBuffer(page)
	for i, t := range terms {
		s.source.release(datafile.Range{End: pages[i].Start})
		if _, err := s.source.ReadAt(page, pages[i].Start); err != nil {
			return err
		}
		s.answers.Learn(t, page)
	}
	return nil
}

// Candidates returns those of a scan's files that neither their statistics nor an index rules out, in their order.
// It reads only pages of the indexes that the table knows of.
func Candidates(ctx context.Context, from *table.Snapshot, scan Scan) ([]table.File, error) {
	s := New(ctx, from, scan)
	defer s.Close()
	var asks errgroup.Group
	asks.SetLimit(requestsAtOnce)
	mayMatch := make([]bool, len(scan.Files))
	for _, place := range s.waiting {
		asks.Go(func() (err error) {
			one := s.newFileScan(place)
			if mayMatch[place], err = one.askIndex(index.Parse(one.file.Index, one.file.Size)); err != nil {
				return explain(ctx, one.from, one.file, err)
			}
			return nil
		})
	}
	err := asks.Wait()
	var left []table.File
	for place, f := range scan.Files {
		if mayMatch[place] {
			left = append(left, f)
		}
	}
	return left, err
}

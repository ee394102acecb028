package stored

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/samples"
)

// selection is the series that one selector finds in some time, and where their points lie. It holds no points.
type selection struct {
	*Catalog
	selector
	query        *api.Query
	held         holding
	view         samples.DeltaView
	wantsTargets bool
	// mostSeries is how many it may find.
	mostSeries int
	// shown is the time of which the engine sees samples.
	shown samples.Extent

	members map[int64]*member // by series id
	listed  []*member         // the same, as they came
	found   map[labels.Labels]*found
	// ordered has the found series in the order of their ids, which is that of a sorted file.
	ordered []*found
	blocks  []*block
	// hasReadPast says that an answer depends on all earlier files.
	hasReadPast bool
	refusals    refusals
}

// member is a series id that gives selected series.
type member struct {
	*shape
	id int64
	// picked has the places of the selected ones among its numbers.
	picked []int32
	// series are those that it gives: one for each picked number, and then perhaps its target_info.
	series []*found
	// isNear says that it has points around the shown time.
	isNear bool
	// runs are in the order of their files' times.
	runs     []runAt
	runCount int
}

type runAt struct {
	*block
	place int32 // among the block's runs
}

// found is a series of Prometheus. Several ids may give it, such as those from before and after a new description.
type found struct {
	labels  labels.Labels
	origins []origin
}

type origin struct {
	*member
	// number is a place in member.picked, or presence.
	number int
}

// presence stands for the mere times of a member's points, which make its target_info.
const presence = -1

// These are about the bytes that a selection takes for each. The labels belong to the catalog.
const (
	perMember = 176
	PerSeries = 160
	perRun    = 24
)

func (c *Catalog) newSelection(q *api.Query, matchers []*labels.Matcher, hints *storage.SelectHints) *selection {
	during, view := samples.Between(hints.Start, hints.End), samples.DeltaViewFor(hints)
	picking := selector{anyOf: [][]*labels.Matcher{matchers}}
	return &selection{
		Catalog: c, selector: picking, wantsTargets: picking.fitsName(targetInfo), query: q,
		held: holding{budget: q.Budget}, view: view, shown: samples.Extent{Interval: during, Horizon: HorizonOf(q)},
		members: map[int64]*member{}, found: map[labels.Labels]*found{}, refusals: refusals{},
	}
}

// HorizonOf returns the time up to which the lake has all its points.
func HorizonOf(q *api.Query) int64 { return cmp.Or(q.Filled, time.Now()).UnixMilli() }

// needed returns the time of which a member's points are needed.
func (s *selection) needed(m *member) samples.Interval {
	needed := s.shown.Around(m.isDelta)
	if s.needsPast(m) {
		needed.First = 0
	}
	return needed
}

func (s *selection) needsPast(m *member) bool {
	return m.isDelta && s.view == samples.AsTotals && len(m.picked) > 0
}

// resolve finds the series, or as many as show that they are too many.
// Only deltas are looked for in the files that lie further back.
func (s *selection) resolve(ctx context.Context) error {
	files, err := filesDuring(s.query, s.shown.Widened(samples.Lead, samples.Trail))
	if err != nil {
		return err
	}
	var near, far []file
	for _, f := range files {
		if f.Overlaps(s.shown.Around(false)) {
			near = append(near, f)
		} else if f.Overlaps(s.shown.Around(true)) {
			far = append(far, f)
		}
	}
	if err := s.add(ctx, near, s.selector); err != nil {
		return err
	}
	deltas := selector{anyOf: s.anyOf, onlyDeltas: true}
	if err := s.add(ctx, far, deltas); err != nil {
		return err
	}
	if s.hasReadPast = s.readsPast(); s.hasReadPast {
		before := s.shown.Around(true).First
		if files, err = filesDuring(s.query, samples.Between(0, before)); err != nil {
			return err
		}
		past := slices.DeleteFunc(files, func(f file) bool { return f.Last >= before })
		if err := s.add(ctx, past, deltas); err != nil {
			return err
		}
	}
	s.link()
	return nil
}

// readsPast reports whether some series is the sum of all the deltas that there have been.
func (s *selection) readsPast() bool {
	return slices.ContainsFunc(s.listed, func(m *member) bool { return m.isNear && s.needsPast(m) })
}

func (s *selection) add(ctx context.Context, files []file, picking selector) error {
	topic := "points of " + picking.String()
	ofFile := func(f file, runs []run, shapeOf func(int) *shape) error {
		members, size := make([]*member, len(runs)), perRun*len(runs)
		for i, r := range runs {
			if members[i] = s.members[r.id]; members[i] != nil {
				continue
			}
			of := shapeOf(i)
			if of == nil {
				return errForgotten
			}
			members[i] = s.newMember(r.id, of)
			s.members[r.id], s.listed, size = members[i], append(s.listed, members[i]), size+perMember
		}
		for start, end := 0, 1; end <= len(runs); end++ {
			if end == len(runs) || runs[end].block != runs[start].block {
				b := &block{file: f, runs: runs[start:end], members: members[start:end]}
				b.topic = fmt.Sprint(topic, runs[start].block, end-start)
				size, start = size+s.addBlock(b), end
			}
		}
		if len(s.found) > s.mostSeries {
			return ErrManySeries
		}
		return s.held.add(size)
	}
	return s.eachRuns(ctx, s.query, files, picking, runVisitor{ofFile: ofFile})
}

// addBlock returns the bytes of memory that its new series take.
func (s *selection) addBlock(b *block) (size int) {
	isNeeded := false
	for i, m := range b.members {
		if b.runs[i].Overlaps(s.needed(m)) {
			isNeeded, m.runCount = true, m.runCount+1
		}
		if !m.isNear && b.runs[i].Overlaps(s.shown.Around(m.isDelta)) {
			m.isNear, size = true, size+s.addSeriesOf(m)
		}
	}
	if isNeeded {
		s.blocks = append(s.blocks, b)
	}
	return size
}

func (s *selection) newMember(id int64, of *shape) *member {
	m := &member{shape: of, id: id}
	for i, set := range of.labels {
		if s.fits(set) {
			m.picked = append(m.picked, int32(i))
		}
	}
	return m
}

func (s *selection) addSeriesOf(m *member) (size int) {
	s.refusals.refuse(m.refusal)
	m.series = s.seriesOf(m, func(set labels.Labels) *found {
		one := s.found[set]
		if one == nil {
			one = &found{labels: set}
			s.found[set], size = one, size+PerSeries
		}
		return one
	})
	return size
}

func (s *selection) seriesOf(m *member, find func(labels.Labels) *found) (series []*found) {
	for _, place := range m.picked {
		series = append(series, find(m.labels[place]))
	}
	if s.wantsTargets && s.fits(m.target.Value()) {
		series = append(series, find(m.target.Value()))
	}
	return series
}

// link gives each series its origins, and those their runs, in an order that does not depend on which file came first.
// A member that has points only in the past still adds to a series that another has given.
func (s *selection) link() {
	slices.SortFunc(s.blocks, func(a, b *block) int {
		return cmp.Or(cmp.Compare(a.file.First, b.file.First), strings.Compare(a.file.Key, b.file.Key),
			cmp.Compare(a.runs[0].block, b.runs[0].block))
	})
	for _, b := range s.blocks {
		for i, m := range b.members {
			if b.runs[i].Overlaps(s.needed(m)) {
				m.runs = append(slices.Grow(m.runs, m.runCount-len(m.runs)), runAt{b, int32(i)})
			}
		}
	}
	slices.SortFunc(s.listed, func(a, b *member) int { return cmp.Compare(a.id, b.id) })
	for _, m := range s.listed {
		if !m.isNear {
			m.series = s.seriesOf(m, func(set labels.Labels) *found { return s.found[set] })
		}
		for number, to := range m.series {
			if to == nil {
				continue
			}
			if number == len(m.picked) {
				number = presence
			}
			if to.origins = append(to.origins, origin{m, number}); len(to.origins) == 1 {
				s.ordered = append(s.ordered, to)
			}
		}
	}
	s.members, s.listed, s.found = nil, nil, nil
}

package stored

import (
	"fmt"
	"slices"
	"unique"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/samples"
)

// selector picks the series that fit any of some lists of matchers.
type selector struct {
	anyOf [][]*labels.Matcher
	// onlyDeltas leaves out running totals and gauges.
	onlyDeltas bool
}

// String is the same for selectors that are alike.
func (s selector) String() string { return fmt.Sprint(s.anyOf, s.onlyDeltas) }

// fitsName reports whether some series of a name might be selected.
func (s selector) fitsName(name string) bool {
	return slices.ContainsFunc(s.anyOf, func(matchers []*labels.Matcher) bool {
		return !slices.ContainsFunc(matchers, func(m *labels.Matcher) bool {
			return m.Name == model.MetricNameLabel && !m.Matches(name)
		})
	})
}

// fits reports whether some labels are selected. Empty ones never are.
func (s selector) fits(set labels.Labels) bool {
	return !set.IsEmpty() && slices.ContainsFunc(s.anyOf, func(matchers []*labels.Matcher) bool {
		return !slices.ContainsFunc(matchers, func(m *labels.Matcher) bool { return !m.Matches(set.Get(m.Name)) })
	})
}

// namesAmong returns the names in the table of the families whose points may give a selected series.
func (s selector) namesAmong(families []*Family) (names []string) {
	wantsTargets := s.fitsName(targetInfo)
	for _, f := range families {
		if (f.isDelta || !s.onlyDeltas) && (wantsTargets || slices.ContainsFunc(f.SeriesNames, s.fitsName)) {
			names = append(names, f.otlpName)
		}
	}
	return names
}

// picker applies a selector to one file after another. Those have much the same series, so it judges each only once.
type picker struct {
	selector
	catalog      *Catalog
	wantsTargets bool
	verdicts     map[int64]verdict // by series id
}

// verdict says what a selector wants of a shape. It has no shape if that is nothing.
type verdict struct {
	shape           *shape
	numbers, target bool
}

// mostVerdicts bounds a picker's memory, at about 16 MiB.
const mostVerdicts = 400_000

func newPicker(c *Catalog, s selector) *picker {
	return &picker{s, c, s.fitsName(targetInfo), map[int64]verdict{}}
}

func (p *picker) judge(id int64, of *shape) verdict {
	v, isJudged := p.verdicts[id]
	if isJudged {
		return v
	}
	if of.isDelta || !p.onlyDeltas {
		v.numbers = slices.ContainsFunc(of.labels, p.fits) || of.refusal != nil
		v.target = p.wantsTargets && p.fits(of.target.Value())
	}
	if v.numbers || v.target {
		v.shape = of
	}
	if len(p.verdicts) == mostVerdicts {
		clear(p.verdicts)
	}
	p.verdicts[id] = v
	return v
}

// isRuledOut is false for a series whose shape is not known yet.
func (p *picker) isRuledOut(id int64) bool {
	if v, isJudged := p.verdicts[id]; isJudged {
		return v.shape == nil
	}
	known := p.catalog.shape(id)
	return known != nil && p.judge(id, known).shape == nil
}

// shapesOf also returns the places of the runs whose shapes are not known.
func (p *picker) shapesOf(runs []run) (shapes []*shape, missing []int) {
	shapes = make([]*shape, len(runs))
	for i, r := range runs {
		if shapes[i] = p.verdicts[r.id].shape; shapes[i] == nil {
			shapes[i] = p.catalog.shape(r.id)
		}
		if shapes[i] == nil {
			missing = append(missing, i)
		}
	}
	return shapes, missing
}

// pick returns those of a file's runs that give a selected series, and their shapes. It reuses their memory.
//
// A target_info needs only the times of its resource's points. Most runs of a resource have the very same, so one
// stands for all of those.
func (p *picker) pick(runs []run, shapes []*shape) ([]run, []*shape) {
	type times struct {
		target unique.Handle[labels.Labels]
		samples.Interval
		sum     uint32
		isDelta bool
	}
	isStoodFor, kept := map[times]bool{}, 0
	for i, r := range runs {
		of := shapes[i]
		v := p.judge(r.id, of)
		isKept := v.numbers
		if key := (times{of.target, r.Interval, r.timesSum, of.isDelta}); v.target && !isStoodFor[key] {
			isStoodFor[key], isKept = true, true
		}
		if isKept {
			runs[kept], shapes[kept], kept = r, of, kept+1
		}
	}
	return runs[:kept], shapes[:kept]
}

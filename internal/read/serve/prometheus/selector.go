package prometheus

import (
	"fmt"
	"slices"
	"unique"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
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
func (s selector) namesAmong(families []*family) (names []string) {
	wantsTargets := s.fitsName(targetInfo)
	for _, f := range families {
		if (f.isDelta || !s.onlyDeltas) && (wantsTargets || slices.ContainsFunc(f.seriesNames, s.fitsName)) {
			names = append(names, f.otlpName)
		}
	}
	return names
}

// pick returns those of a file's runs that give a selected series, and their shapes. It reuses their memory.
//
// A target_info needs only the times of its resource's points. Most runs of a resource have the very same, so one
// stands for all that begin and end together and are as long.
func (s selector) pick(runs []run, shapes []*shape) ([]run, []*shape) {
	type times struct {
		target unique.Handle[labels.Labels]
		interval
		points  int32
		isDelta bool
	}
	wantsTargets, isStoodFor, kept := s.fitsName(targetInfo), map[times]bool{}, 0
	for i, r := range runs {
		of := shapes[i]
		if s.onlyDeltas && !of.isDelta {
			continue
		}
		isKept := slices.ContainsFunc(of.labels, s.fits) || of.refusal != nil
		if key := (times{of.target, r.interval, r.points, of.isDelta}); wantsTargets && !isStoodFor[key] {
			isStoodFor[key], isKept = true, isKept || s.fits(of.target.Value())
		}
		if isKept {
			runs[kept], shapes[kept], kept = r, of, kept+1
		}
	}
	return runs[:kept], shapes[:kept]
}

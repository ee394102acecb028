package prometheus

import (
	"cmp"
	"slices"

	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
)

// series collects samples in any order. Each method that adds some returns the bytes of memory that they take.
// Once it is finished, it implements storage.Series.
type series struct {
	labels labels.Labels
	points []point
	// mayFall says that its running totals are no counter's.
	mayFall bool
	// deltas wait until all are known. Before and after are the nearest ones outside the selection's extent,
	// and earlier is the sum of those further back. Each of the three may be nil.
	deltas                 []point
	before, after, earlier *point
	// present has the times of a target_info. All the points of one scrape give the same.
	present   map[int64]struct{}
	idleFrom  int64 // where addIdlePresence last began
	exemplars []exemplar.Exemplar
}

func (s *series) Labels() labels.Labels { return s.labels }

func (s *series) Iterator(chunkenc.Iterator) chunkenc.Iterator {
	return storage.NewListSeriesIteratorWithCopy(pointList(s.points))
}

func (s *series) add(p point) int {
	s.points = append(s.points, p)
	return p.size()
}

func (s *series) addEarlier(p point) {
	if s.earlier == nil {
		s.earlier = &p
	} else {
		*s.earlier = s.earlier.plus(p)
	}
}

func (s *series) addExemplars(exemplars []exemplar.Exemplar) int {
	const exemplarSize = 256
	s.exemplars = append(s.exemplars, exemplars...)
	return exemplarSize * len(exemplars)
}

// finish keeps what lies between two times, in order, and reports whether anything is left.
func (s *series) finish(start, end int64) bool {
	isOutside := func(time int64) bool { return time < start || time > end }
	s.points = slices.DeleteFunc(s.points, func(p point) bool { return isOutside(p.time) })
	sortPoints(s.points)
	s.points = slices.CompactFunc(s.points, func(a, b point) bool { return a.time == b.time })

	s.exemplars = slices.DeleteFunc(s.exemplars, func(e exemplar.Exemplar) bool { return isOutside(e.Ts) })
	slices.SortFunc(s.exemplars, compareExemplars)
	s.exemplars = slices.CompactFunc(s.exemplars, exemplar.Exemplar.Equals) // Later points may repeat one.
	s.deltas, s.present = nil, nil
	return len(s.points)+len(s.exemplars) > 0
}

func compareExemplars(a, b exemplar.Exemplar) int {
	return cmp.Or(cmp.Compare(a.Ts, b.Ts), cmp.Compare(a.Value, b.Value), labels.Compare(a.Labels, b.Labels))
}

package stored

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/samples"
)

// List finds the series of some selectors, or their names and labels. It reads no points.
type List struct {
	*Catalog
	selector
	query  *api.Query
	during samples.Interval
	// isRecent limits it to the table's last days.
	isRecent bool
	// limit, unless it is zero, lets it stop once it has more than so many items.
	limit int
	refusals
}

// NewList returns one of all series. With neither a start nor an end, it is of the table's last days.
func (c *Catalog) NewList(q *api.Query, start, end time.Time, limit int) *List {
	l := &List{
		Catalog: c, selector: selector{anyOf: [][]*labels.Matcher{nil}}, query: q, limit: limit, refusals: refusals{},
		during: samples.Between(start.UnixMilli(), end.UnixMilli()), isRecent: start.IsZero() && end.IsZero(),
	}
	if end.IsZero() {
		l.during.Last = math.MaxInt64
	} else if start.IsZero() {
		l.during.First = end.Add(-q.Lookback).UnixMilli()
	}
	return l
}

// Match narrows it to the series that fit any of some selectors.
func (l *List) Match(anyOf [][]*labels.Matcher) { l.anyOf = anyOf }

func (l *List) files(during samples.Interval) ([]file, error) {
	if !l.isRecent {
		return filesDuring(l.query, during)
	}
	recent, err := l.query.Recent()
	return filesAmong(l.query, recent, samples.Always), err
}

// errEnough ends a list that has more than its limit.
var errEnough = errors.New("the list is long enough")

// check returns errEnough if so many items are more than the answer takes.
func (l *List) check(items int) error {
	if l.limit > 0 && items > l.limit {
		return errEnough
	}
	return nil
}

func unlessEnough(err error) error {
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// eachSeries visits the labels of the selected series that a shape gives.
func (l *List) eachSeries(of *shape, visit func(labels.Labels)) {
	l.refuse(of.refusal)
	for _, set := range of.labels {
		if l.fits(set) {
			visit(set)
		}
	}
	if target := of.target.Value(); l.fits(target) {
		visit(target)
	}
}

// early returns what a list with a limit does with each new series, so that it need not translate a whole file's.
func (l *List) early(add func(run, *shape) error) func(run, *shape) error {
	if l.limit == 0 {
		return nil
	}
	return add
}

// Series returns the labels of each, in order.
func (l *List) Series(ctx context.Context) ([]labels.Labels, error) {
	files, err := l.files(l.during)
	if err != nil {
		return nil, err
	}
	found, isSeen := map[labels.Labels]bool{}, map[int64]bool{}
	add := func(r run, of *shape) error {
		if isSeen[r.id] || !r.Overlaps(l.during) {
			return nil
		}
		isSeen[r.id] = true
		size := 0
		l.eachSeries(of, func(set labels.Labels) {
			if !found[set] {
				found[set], size = true, size+PerSeries+int(set.ByteSize())
			}
		})
		return cmp.Or(l.query.Hold(size), l.check(len(found)))
	}
	ofFile := withShapes(func(_ file, runs []run, shapes []*shape) (err error) {
		for i := 0; i < len(runs) && err == nil; i++ {
			err = add(runs[i], shapes[i])
		}
		return err
	})
	err = l.eachRuns(ctx, l.query, files, l.selector, runVisitor{ofFile, l.early(add)})
	return slices.SortedFunc(maps.Keys(found), labels.Compare), unlessEnough(err)
}

// LabelNames returns them in order.
func (l *List) LabelNames(ctx context.Context) ([]string, error) {
	return l.texts(ctx, "names", func(set labels.Labels, add func(string)) {
		set.Range(func(l labels.Label) { add(l.Name) })
	})
}

// LabelValues returns them in order.
func (l *List) LabelValues(ctx context.Context, name string) ([]string, error) {
	pick := func(set labels.Labels, add func(string)) { add(set.Get(name)) }
	return l.texts(ctx, fmt.Sprintf("values of %q", name), pick)
}

// Families returns those of the files that its period touches. That takes no scan once they are known.
func (l *List) Families(ctx context.Context) ([]*Family, error) {
	files, err := l.files(l.during)
	if err != nil {
		return nil, err
	}
	if err := findIndexes(ctx, l.query, files); err != nil {
		return nil, err
	}
	families, err := l.familiesIn(ctx, l.query, listingsOf(files))
	if len(families) > 0 {
		families = append(families, &targetFamily)
	}
	return families, err
}

// pickTexts adds those that a list has of a series's labels. It may add "", which does not count.
type pickTexts func(set labels.Labels, add func(string))

// textTimes has the texts of one file, each with the time from its first point to its last.
type textTimes map[string]samples.Interval

// texts remembers each file's, so that a list costs no more than it is long.
func (l *List) texts(ctx context.Context, what string, pick pickTexts) ([]string, error) {
	q := l.query
	files, err := l.files(l.during)
	topic, found := what+" among "+l.String(), map[string]bool{}
	add := func(ofFile textTimes) error {
		size := 0
		for text, times := range ofFile {
			if !found[text] && times.Overlaps(l.during) {
				found[text], size = true, size+perText+len(text)
			}
		}
		return cmp.Or(q.Hold(size), l.check(len(found)))
	}
	var unknown []file
	for i := 0; i < len(files) && err == nil; i++ {
		if ofFile, isKnown := api.Recall[textTimes](q, *files[i].File, topic); isKnown {
			err = add(ofFile)
		} else {
			unknown = append(unknown, files[i])
		}
	}
	ofFile := withShapes(func(f file, runs []run, shapes []*shape) error {
		texts, size := l.textsOf(runs, shapes, pick)
		q.Remember(*f.File, topic, texts, size)
		return add(texts)
	})
	ofRun := func(r run, of *shape) error {
		texts, _ := l.textsOf([]run{r}, []*shape{of}, pick)
		return add(texts)
	}
	if err == nil {
		err = l.eachRuns(ctx, q, unknown, l.selector, runVisitor{ofFile, l.early(ofRun)})
	}
	return slices.Sorted(maps.Keys(found)), unlessEnough(err)
}

const perText = 64

func (l *List) textsOf(runs []run, shapes []*shape, pick pickTexts) (texts textTimes, size int) {
	texts = textTimes{}
	var times samples.Interval
	add := func(text string) {
		known, isKnown := texts[text]
		switch {
		case text == "":
		case !isKnown:
			texts[strings.Clone(text)], size = times, size+perText+len(text)
		case times.First < known.First || times.Last > known.Last:
			texts[strings.Clone(text)] = samples.Between(min(known.First, times.First), max(known.Last, times.Last))
		}
	}
	for i, r := range runs {
		times = r.Interval
		l.eachSeries(shapes[i], func(set labels.Labels) { pick(set, add) })
	}
	return texts, size
}

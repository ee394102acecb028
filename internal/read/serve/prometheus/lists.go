package prometheus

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

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
)

// list answers a request for names, labels or series. It reads no points.
type list struct {
	*catalog
	selector
	query  *api.Query
	during interval
	// isRecent limits it to the table's last days.
	isRecent bool
	// limit is the most that it answers with, or zero.
	limit    int
	warnings []string
}

// newList reads the parameters start, end and limit.
func (c *catalog) newList(q *api.Query) (*list, error) {
	var start, end time.Time
	l := &list{catalog: c, query: q}
	err := cmp.Or(q.Count("limit", &l.limit),
		api.Param(q, "start", &start, api.ParseTime, timeForm), api.Param(q, "end", &end, api.ParseTime, timeForm))
	l.during, l.isRecent = interval{start.UnixMilli(), end.UnixMilli()}, start.IsZero() && end.IsZero()
	if end.IsZero() {
		l.during.last = math.MaxInt64
	} else if start.IsZero() {
		l.during.first = end.Add(-q.Lookback).UnixMilli()
	}
	return l, err
}

// matching is newList with the parameter match[]. Without that, every series is selected.
func (c *catalog) matching(q *api.Query) (*list, error) {
	l, err := c.newList(q)
	selectors := q.Form["match[]"]
	if err := cmp.Or(err, api.CheckExpression(strings.Join(selectors, ""))); err != nil {
		return nil, err
	}
	if l.anyOf, err = promQL.ParseMetricSelectors(selectors); err != nil {
		return nil, api.Invalid("invalid parameter \"match[]\": %v", err)
	}
	if len(selectors) == 0 {
		l.anyOf = [][]*labels.Matcher{nil}
	}
	return l, nil
}

func (l *list) files(during interval) ([]file, error) {
	if !l.isRecent {
		return filesDuring(l.query, during)
	}
	recent, err := l.query.Recent()
	return filesAmong(l.query, recent, always), err
}

// warn tells that Prometheus would have refused some points, if there is an error.
func (l *list) warn(err error) {
	if err != nil {
		l.warnings = withNotes(l.warnings, refusalWarning(err.Error()))
	}
}

// errEnough ends a list that has more than its limit.
var errEnough = errors.New("the list is long enough")

// check returns errEnough if so many items are more than the answer takes.
func (l *list) check(items int) error {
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

// limited answers with as many items as the limit allows.
func limited[T any](l *list, items []T) api.Success {
	items, warnings := truncate(items, l.limit, l.warnings)
	answer := api.List(items)
	answer.Warnings = warnings
	return answer
}

// eachSeries visits the labels of the selected series that a shape gives.
func (l *list) eachSeries(of *shape, visit func(labels.Labels)) {
	l.warn(of.refusal)
	for _, set := range of.labels {
		if l.fits(set) {
			visit(set)
		}
	}
	if target := of.target.Value(); l.fits(target) {
		visit(target)
	}
}

func (c *catalog) getSeries(ctx context.Context, q *api.Query) (any, error) {
	if len(q.Form["match[]"]) == 0 {
		return nil, api.Invalid("the parameter match[] is required")
	}
	l, err := c.matching(q)
	if err != nil {
		return nil, err
	}
	files, err := l.files(l.during)
	if err != nil {
		return nil, err
	}
	found, isSeen := map[labels.Labels]bool{}, map[int64]bool{}
	err = l.eachRuns(ctx, q, files, l.selector, withShapes(func(_ file, runs []run, shapes []*shape) error {
		size := 0
		for i := 0; i < len(runs) && l.check(len(found)) == nil; i++ {
			if isSeen[runs[i].id] || !runs[i].overlaps(l.during) {
				continue
			}
			isSeen[runs[i].id] = true
			l.eachSeries(shapes[i], func(set labels.Labels) {
				if !found[set] {
					found[set], size = true, size+perSeries+int(set.ByteSize())
				}
			})
		}
		return cmp.Or(q.Hold(size), l.check(len(found)))
	}))
	return limited(l, slices.SortedFunc(maps.Keys(found), labels.Compare)), unlessEnough(err)
}

func (c *catalog) getLabelNames(ctx context.Context, q *api.Query) (any, error) {
	return c.listTexts(ctx, q, "names", func(set labels.Labels, add func(string)) {
		set.Range(func(l labels.Label) { add(l.Name) })
	})
}

func (c *catalog) getLabelValues(ctx context.Context, q *api.Query) (any, error) {
	name := model.UnescapeName(q.PathValue("name"), model.ValueEncodingEscaping)
	if name == model.MetricNameLabel && len(q.Form["match[]"]) == 0 {
		return c.getMetricNames(ctx, q)
	}
	return c.listTexts(ctx, q, fmt.Sprintf("values of %q", name), func(set labels.Labels, add func(string)) {
		add(set.Get(name))
	})
}

// pickTexts adds those that a list has of a series's labels. It may add "", which does not count.
type pickTexts func(set labels.Labels, add func(string))

// textTimes has the texts of one file, each with the time from its first point to its last.
type textTimes map[string]interval

// listTexts remembers each file's texts, so that a list costs no more than it is long.
func (c *catalog) listTexts(ctx context.Context, q *api.Query, what string, pick pickTexts) (any, error) {
	l, err := c.matching(q)
	if err != nil {
		return nil, err
	}
	files, err := l.files(l.during)
	topic, found := what+" among "+l.String(), map[string]bool{}
	add := func(ofFile textTimes) error {
		size := 0
		for text, times := range ofFile {
			if !found[text] && times.overlaps(l.during) {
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
	if err == nil {
		err = l.eachRuns(ctx, q, unknown, l.selector, withShapes(func(f file, runs []run, shapes []*shape) error {
			ofFile, size := l.textsOf(runs, shapes, pick)
			q.Remember(*f.File, topic, ofFile, size)
			return add(ofFile)
		}))
	}
	return limited(l, slices.Sorted(maps.Keys(found))), unlessEnough(err)
}

const perText = 64

func (l *list) textsOf(runs []run, shapes []*shape, pick pickTexts) (texts textTimes, size int) {
	texts = textTimes{}
	var times interval
	add := func(text string) {
		known, isKnown := texts[text]
		switch {
		case text == "":
		case !isKnown:
			texts[strings.Clone(text)], size = times, size+perText+len(text)
		case times.first < known.first || times.last > known.last:
			texts[strings.Clone(text)] = interval{min(known.first, times.first), max(known.last, times.last)}
		}
	}
	for i, r := range runs {
		times = r.interval
		l.eachSeries(shapes[i], func(set labels.Labels) { pick(set, add) })
	}
	return texts, size
}

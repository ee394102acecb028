package loki

import (
	"slices"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// A file never changes, so the server remembers what a tally finds in one whose rows all count the same.
// A dashboard that asks again, or a list of labels, then reads only the files at the ends of its period.

// total is how much a file has of the logs with some labels.
type total struct {
	labels logql.Labels
	amount
}

// countRemembered counts the parts whose totals are known, and returns the others.
func (t *tally) countRemembered(parts []records.Part) (unknown []records.Part, _ error) {
	for _, p := range parts {
		totals, isKnown := api.Recall[[]total](t.query, p.File, t.topic)
		if !isKnown || !t.countsTheSame(p.First, p.Last) {
			unknown = append(unknown, p)
		} else if err := t.countTotals(totals, p.First); err != nil {
			return nil, err
		}
	}
	return unknown, nil
}

func (t *tally) countTotals(totals []total, at time.Time) error {
	for _, one := range totals {
		if err := t.counterOf(&logql.Entry{Labels: one.labels})(at, one.amount); err != nil {
			return err
		}
	}
	return nil
}

// fileTotals collects those of one file.
type fileTotals struct {
	*tally
	totals []total
	places map[string]int // among the totals, by their labels
	size   int
}

func (f *fileTotals) counterOf(e *logql.Entry) count {
	kept := slices.DeleteFunc(slices.Clone(e.Labels), func(l logql.Label) bool { return !f.matters(l) })
	key := string(appendKey(nil, kept...))
	for _, l := range kept {
		key += string(rune(l.Origin))
	}
	var err error
	if _, isKnown := f.places[key]; !isKnown {
		for i, l := range kept {
			kept[i].Name, kept[i].Value = strings.Clone(l.Name), strings.Clone(l.Value)
		}
		const perTotal, perLabel = 96, 48
		size := perTotal + perLabel*cap(kept) + len(key)
		f.places[key], f.totals, f.size = len(f.totals), append(f.totals, total{labels: kept}), f.size+size
		err = f.query.Hold(size)
	}
	place := f.places[key]
	return func(_ time.Time, some amount) error {
		f.totals[place].add(some)
		return err
	}
}

// matters reports whether a label may tell an entry's counter from another's.
func (f *fileTotals) matters(l logql.Label) bool {
	if f.ofStreams {
		return l.Origin == logql.Stream && (f.byStream || slices.Contains(f.by, l.Name))
	}
	return slices.Contains(f.by, l.Name) || l.Name == logql.ErrorLabel || l.Name == logql.DetailsLabel
}

// finish counts the totals, and remembers them.
func (f *fileTotals) finish(p records.Part) error {
	f.query.Release(f.size)
	f.query.Remember(p.File, f.topic, f.totals, f.size+len(f.topic))
	return f.countTotals(f.totals, p.First)
}

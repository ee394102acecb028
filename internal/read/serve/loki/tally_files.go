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
		totals, isKnown := api.Recall[[]*total](t.query, p.File, t.topic)
		if !isKnown || !t.countsTheSame(p.First, p.Last) {
			unknown = append(unknown, p)
		} else if err := t.countTotals(totals, p.First); err != nil {
			return nil, err
		}
	}
	return unknown, nil
}

func (t *tally) countTotals(totals []*total, at time.Time) error {
	for _, one := range totals {
		counter, err := t.counterOf(&logql.Entry{Labels: one.labels})
		if err == nil {
			err = counter(at, one.amount)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fileTotals collects those of one file, while it passes its logs on to the result.
type fileTotals struct {
	*tally
	totals   []*total
	counters map[string]count // by the labels of their totals
	size     int

	kept logql.Labels
	key  []byte
}

// counterOf leaves it to the result whether an entry with an error fails the query. If not, it counts as any other.
func (f *fileTotals) counterOf(e *logql.Entry) (count, error) {
	f.kept, f.key = f.kept[:0], f.key[:0]
	for _, l := range e.Labels {
		if slices.Contains(f.by.Labels, l.Name) && !f.ofStreams || f.isWantedOfStream(l) {
			f.kept, f.key = append(f.kept, l), append(appendKey(f.key, l), byte(l.Origin))
		}
	}
	known := f.counters[string(f.key)]
	if known != nil && e.Fault() == "" {
		return known, nil
	}
	passOn, err := f.tally.counterOf(e)
	if err != nil || known != nil {
		return known, err
	}
	made := &total{labels: slices.Clone(f.kept)}
	for i, l := range made.labels {
		made.labels[i].Name, made.labels[i].Value = strings.Clone(l.Name), strings.Clone(l.Value)
	}
	counter := func(at time.Time, some amount) error {
		made.add(some)
		return passOn(at, some)
	}
	const perTotal, perLabel = 128, 48
	size := perTotal + perLabel*cap(made.labels) + len(f.key)
	f.counters[string(f.key)], f.totals, f.size = counter, append(f.totals, made), f.size+size
	return counter, f.query.Hold(size)
}

func (f *fileTotals) isWantedOfStream(l logql.Label) bool {
	return l.Origin == logql.Stream && (f.byStream || slices.Contains(f.by.Labels, l.Name))
}

func (f *fileTotals) remember(p records.Part) {
	f.query.Release(f.size)
	f.query.Remember(p.File, f.topic, f.totals, f.size)
}

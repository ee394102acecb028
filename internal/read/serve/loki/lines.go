package loki

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// line is an entry that has been copied out of its batch.
type line struct {
	time time.Time
	text string
	// labels has those of each origin.
	labels [logql.Parsed + 1]labels.Labels
}

// size is about the memory that the line takes, with its share of the answer.
func (l *line) size() int {
	const fixed, copies = 256, 3
	size := len(l.text)
	for _, set := range l.labels {
		size += int(set.ByteSize())
	}
	return fixed + copies*size
}

// lines keeps the newest of the entries that it is given, or the oldest.
type lines struct {
	query     *api.Query
	limit     int
	isForward bool

	kept []line
	// cut is the time of the last line that was kept when there were last enough.
	cut time.Time
}

// find returns the lines in the order of the direction.
func (l *lines) find(ctx context.Context, logs *logql.Logs, period table.Period) ([]line, error) {
	r := reader{query: l.query, logs: logs, period: period, backward: !l.isForward, skips: l.isBeyond, visit: l.add}
	scan, visit, err := r.scan(ctx)
	if err != nil {
		return nil, err
	}
	if l.isForward {
		err = l.query.Table.OldestFirst(ctx, scan, l.trim, visit)
	} else {
		err = l.query.Table.NewestFirst(ctx, scan, l.trim, visit)
	}
	slices.SortFunc(l.kept, l.compare)
	return l.kept[:min(len(l.kept), l.limit)], err
}

// compare settles ties by content, so that every server gives the same lines, before and after a compaction.
func (l *lines) compare(a, b line) int {
	order := cmp.Or(a.time.Compare(b.time), strings.Compare(a.text, b.text))
	for origin := 0; order == 0 && origin < len(a.labels); origin++ {
		order = labels.Compare(a.labels[origin], b.labels[origin])
	}
	if l.isForward {
		return order
	}
	return -order
}

func (l *lines) isBeyond(t time.Time) bool {
	return !l.cut.IsZero() && (l.isForward && t.After(l.cut) || !l.isForward && t.Before(l.cut))
}

func (l *lines) add(at time.Time, e *logql.Entry) error {
	added := line{time: at, text: strings.Clone(e.Line)}
	for origin := range added.labels {
		isOther := func(label logql.Label) bool { return label.Origin != logql.Origin(origin) }
		added.labels[origin] = labelSet(slices.DeleteFunc(slices.Clone(e.Labels), isOther))
	}
	l.kept = append(l.kept, added)
	err := l.query.Hold(added.size())
	if len(l.kept) > l.limit+l.limit/2 {
		l.trim()
	}
	return err
}

// trim drops the lines that are too many. It returns the time beyond which none is wanted, or zero.
func (l *lines) trim() time.Time {
	if len(l.kept) < l.limit || len(l.kept) == l.limit && !l.cut.IsZero() {
		return l.cut
	}
	slices.SortFunc(l.kept, l.compare)
	for _, dropped := range l.kept[l.limit:] {
		l.query.Release(dropped.size())
	}
	l.kept = slices.Delete(l.kept, l.limit, len(l.kept))
	l.cut = l.kept[l.limit-1].time
	return l.cut
}

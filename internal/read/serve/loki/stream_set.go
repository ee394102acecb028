package loki

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// streamSet collects the streams that have logs in a request's period.
type streamSet struct {
	query *api.Query
	since time.Duration // the period's length, unless the request gives its start
	// only, if set, is the one label that is wanted of the streams.
	only string
	// withBytes has the lines read too, so that their bytes can be counted.
	withBytes bool
	// among, if set, picks the files to look in.
	among func(table.File) bool

	wanted []*logql.Logs

	mu      sync.Mutex // guards what is found
	total   amount
	seen    map[string]bool // by the labels in the order of the resource's attributes
	streams []labels.Labels
}

// find returns the streams that any of some selectors fits, in order. An empty selector fits all.
// It tallies all streams of the wanted services, so that what is remembered of a file serves other selectors too.
func (s *streamSet) find(ctx context.Context, selectors ...string) ([]labels.Labels, error) {
	period, err := periodOf(s.query, s.since)
	if err != nil {
		return nil, err
	}
	for _, text := range selectors {
		logs, err := parseSelector(text)
		if err != nil {
			return nil, err
		}
		if s.wanted = append(s.wanted, logs); len(logs.Selector) > 0 {
			s.only = ""
		}
	}
	s.seen = map[string]bool{}
	services := s.services()
	t := tally{
		reader: newReader(s.query, &logql.Logs{Selector: services}, period), result: s,
		ofStreams: true, byStream: s.only == "", withBytes: s.withBytes, among: s.among,
		topic: fmt.Sprintf("streams %v %q %q", s.withBytes, s.only, services),
	}
	if s.only != "" {
		t.by.Labels = []string{s.only}
	}
	err = t.run(ctx)
	slices.SortFunc(s.streams, labels.Compare)
	return slices.CompactFunc(s.streams, labels.Equal), err
}

// services returns what a lone selector asks of the service. Files are sorted by that, so it spares most of their rows.
func (s *streamSet) services() []*labels.Matcher {
	if len(s.wanted) != 1 {
		return nil
	}
	isOther := func(m *labels.Matcher) bool { return m.Name != serviceLabel }
	return slices.DeleteFunc(slices.Clone(s.wanted[0].Selector), isOther)
}

func (*streamSet) counts(time.Time) bool           { return true }
func (*streamSet) isOneMoment(_, _ time.Time) bool { return true }
func (s *streamSet) share() result                 { return s }

func (s *streamSet) counterOf(e *logql.Entry) (count, error) {
	isOther := func(l logql.Label) bool { return l.Origin != logql.Stream || s.only != "" && l.Name != s.only }
	stream := slices.DeleteFunc(slices.Clone(e.Labels), isOther)
	if !slices.ContainsFunc(s.wanted, func(logs *logql.Logs) bool { return logs.Selects(stream) }) {
		return countNothing, nil
	}
	return func(_ time.Time, some amount) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.total.add(some)
		return nil
	}, s.add(stream)
}

func (s *streamSet) add(stream logql.Labels) error {
	key := string(appendKey(nil, stream...))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seen[key] {
		return nil
	}
	const perStream = 128
	s.seen[key], s.streams = true, append(s.streams, labelSet(stream))
	return s.query.Hold(perStream + 3*len(key))
}

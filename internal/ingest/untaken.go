package ingest

import (
	"maps"
	"sync"

	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Untaken says why some records went to no table.
type Untaken struct {
	Signal request.Signal
	// Setting is the one of the tables that ruled them out: signals, streams or where.
	Setting string
}

// untaken counts the records that no table takes, and logs the first for each cause and stream.
type untaken struct {
	logger *zap.Logger

	mu     sync.Mutex
	counts map[Untaken]int64
	logged map[untakenOfStream]bool
}

type untakenOfStream struct {
	Untaken
	request.Stream
}

func newUntaken(logger *zap.Logger) *untaken {
	return &untaken{logger: logger, counts: map[Untaken]int64{}, logged: map[untakenOfStream]bool{}}
}

func (u *untaken) add(r *request.Request, setting string, records int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	why := untakenOfStream{Untaken{r.Signal, setting}, r.Stream}
	u.counts[why.Untaken] += int64(records)
	if u.logged[why] {
		return
	}
	u.logged[why] = true
	stream := "none"
	if r.Stream != (request.Stream{}) {
		stream = r.Stream.String()
	}
	u.logger.Warn("No table takes some records, so they are not stored; later ones are only counted",
		zap.Stringer("signal", r.Signal), zap.String("stream", stream), zap.String("ruled_out_by", setting))
}

func (u *untaken) totals() map[Untaken]int64 {
	u.mu.Lock()
	defer u.mu.Unlock()
	return maps.Clone(u.counts)
}

// isForSomeTable reports whether any table takes a request, and counts its records as untaken if none does.
func (e *Engine) isForSomeTable(r *request.Request, records int) bool {
	setting := "signals"
	for _, t := range e.options.Tables {
		if t.Takes(r.Signal, r.Stream) {
			return true
		}
		if t.Layout.Takes(r.Signal) {
			setting = "streams"
		}
	}
	e.untaken.add(r, setting, records)
	return false
}

// rejected is told of each record that the table's condition rejects, and counts it if all other tables reject it
// too. Only the first of a request's tables does so, and it asks the others' conditions itself.
func (f *feed) rejected(row *rows.Row) {
	report, isPast := row.Report, false
	row.Report = func(rows.Problem) {} // The other tables report their own.
	defer func() { row.Report = report }()
	for _, t := range f.engine.options.Tables {
		if t.Name == f.Name {
			isPast = true
		} else if t.Takes(row.Signal, row.Stream) && (!isPast || t.Layout.Where == nil || t.Layout.Where(row)) {
			return
		}
	}
	f.engine.untaken.add(row.Request, "where", 1)
}

package ingest

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// health keeps one table's status, and writes its lines in the log.
// Its lock may be taken while the feed's is held, but not the other way round.
type health struct {
	logger     *zap.Logger
	changed    func()
	fullWindow time.Duration // of deduplication

	failureLog, shrinkLog rate.Sometimes

	mu           sync.Mutex
	status       TableStatus
	wereSetAside []uint64 // the newest entries that were, for the senders that may be waiting
	lastCause    string   // of the newest
}

func newHealth(name string, options *Options) *health {
	return &health{
		logger: options.Logger.With(zap.String("table", name)), changed: options.Changed,
		fullWindow: options.Deduplicate.Window.Truncate(time.Millisecond),
		failureLog: rate.Sometimes{Interval: logEvery}, shrinkLog: rate.Sometimes{Interval: time.Hour},
		status: TableStatus{
			Name: name, State: table.State{Version: -1},
			Problems: map[string]int64{}, ProblemsIn: map[ProblemPlace]int64{},
		},
	}
}

func (h *health) update(change func(*TableStatus)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change(&h.status)
}

func (h *health) err() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.status.Err
}

func (h *health) opened(now table.State) {
	h.update(func(s *TableStatus) {
		if s.ID != "" && s.ID != now.ID {
			h.logger.Warn("The table was deleted or made anew. " +
				"Its earlier rows are gone, and new ones go to a new table")
		}
		s.State, s.Opened = now, true
	})
}

func (h *health) committed(records int64, receipt table.Receipt, now table.State) {
	h.update(func(s *TableStatus) {
		s.Committed.Records += records
		s.Committed.Bytes += receipt.Bytes
		s.Committed.Files += int64(receipt.Files)
		s.Conflicts += int64(receipt.Conflicts)
		s.State, s.LastCommit = now, time.Now()
		if receipt.Window > 0 {
			h.noteWindow(receipt.Window)
		}
	})
}

// noteWindow needs the lock.
func (h *health) noteWindow(window time.Duration) {
	if window < h.fullWindow {
		h.shrinkLog.Do(func() {
			h.logger.Warn("The table gets so many requests that another collector's copy of one is recognised for "+
				"less than the time of `deduplicate`; have the senders make larger requests",
				zap.Duration("window", window))
		})
	}
	h.status.Window = window
}

func (h *health) problem(p rows.Problem) {
	h.update(func(s *TableStatus) {
		s.Problems[p.Kind]++
		place := ProblemPlace{p.Kind, p.Subject}
		s.ProblemsIn[place]++
		if s.ProblemsIn[place] == 1 {
			h.logger.Warn("A record or value did not fit the table; later ones are only counted",
				zap.String("problem", p.Kind), zap.String("in", p.Subject), zap.String("cause", p.Cause.Error()))
		}
	})
}

const rememberedSetAside = 4096

func (h *health) setAside(e *entry, file string, cause error) {
	h.update(func(s *TableStatus) {
		if slices.Contains(h.wereSetAside, e.number) {
			return // The table has started over, and met it again.
		}
		h.wereSetAside = append(h.wereSetAside[max(0, len(h.wereSetAside)-rememberedSetAside):], e.number)
		s.SetAside.Files++
		s.SetAside.Records += int64(e.head.Records)
		s.LastSetAside = file + ": " + cause.Error()
		if cause.Error() == h.lastCause {
			return
		}
		h.lastCause = cause.Error()
		h.logger.Error("A request was set aside, and the table goes on without it; more of this cause are only counted",
			zap.String("file", file), zap.Int("records", e.head.Records), zap.String("cause", cause.Error()))
	})
}

func (h *health) wasSetAside(number uint64) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Contains(h.wereSetAside, number)
}

// logEvery is how often the log tells of a trouble that lasts.
const logEvery = time.Minute

// fail notes why the table cannot commit, unless that is only because it is being stopped.
func (h *health) fail(ctx context.Context, err error) {
	if ctx.Err() != nil {
		return
	}
	var before error
	h.update(func(s *TableStatus) {
		before, s.Err = s.Err, err
		s.Errors++
	})
	h.failureLog.Do(func() {
		h.logger.Warn("The table cannot commit; its records wait until it can", zap.String("cause", err.Error()))
	})
	if before == nil || Misconfigured(err) != Misconfigured(before) {
		h.changed()
	}
}

// works notes that the table is not failing.
func (h *health) works() {
	var before error
	h.update(func(s *TableStatus) { before, s.Err = s.Err, nil })
	if before != nil {
		h.logger.Info("The table works again")
		h.changed()
	}
}

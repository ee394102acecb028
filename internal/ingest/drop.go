package ingest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// dropPatience is the longest that an engine which may drop has a sender wait for room and for the disk.
const dropPatience = time.Second

var errStoppedFirst = errors.New("the collector stopped before the lake could take them")

// drops counts the records that were given up, and logs them at a bounded rate.
type drops struct {
	logger    *zap.Logger
	sometimes rate.Sometimes

	mu      sync.Mutex
	records int64
	last    *Refusal
	// unlogged counts the records since the last line in the log.
	unlogged int64
}

func newDrops(logger *zap.Logger) *drops {
	return &drops{logger: logger, sometimes: rate.Sometimes{Interval: logEvery}}
}

// acceptOrDrop takes a request if it can, and counts it as dropped if not.
func (e *Engine) acceptOrDrop(ctx context.Context, head *request.Head, r *request.Request) {
	// An exporter before this one may have used up the sender's time, which is no reason to drop.
	// Patience counts from the start of the write under way, so a disk that hangs costs it only once.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), dropPatience-e.journal.WritingFor())
	defer cancel()
	switch err := e.take(ctx, head, r); {
	case errors.Is(err, ErrUndecided):
		e.accepted.Add(int64(head.Records)) // It stays in line for the disk.
	case err != nil:
		e.drop(e.feedsOf(head), head, e.explain(err))
	}
}

// watchWrite keeps track of a request whose sender may be answered before it is written.
// The function that it returns takes the result of the write.
func (e *Engine) watchWrite(head *request.Head) func(journal.Result) {
	if !e.options.Drop {
		return func(journal.Result) {}
	}
	e.unwritten.Store(head, nil)
	return func(result journal.Result) {
		_, isUncounted := e.unwritten.LoadAndDelete(head)
		if isUncounted && result.Late && result.Err != nil {
			e.drop(e.feedsOf(head), head, e.explain(result.Err))
		}
	}
}

// dropWhatIsLeft counts the records that a stop leaves only in memory.
func (e *Engine) dropWhatIsLeft() {
	if !e.options.Drop {
		return
	}
	for key := range e.unwritten.Range {
		if _, isUncounted := e.unwritten.LoadAndDelete(key); isUncounted {
			head := key.(*request.Head)
			e.drop(e.feedsOf(head), head, errStoppedFirst)
		}
	}
	if e.options.AwaitCommit {
		e.dropUncommitted()
	}
	e.drops.logNow()
}

// dropUncommitted counts each entry of a journal in memory for the tables that do not have it.
func (e *Engine) dropUncommitted() {
	_, done := e.slowest()
	reader := e.journal.ReadAfter(done)
	defer reader.Close()
	for {
		number, data, _ := reader.Next() // Memory does not fail, and only this process has written to it.
		if number == 0 {
			return
		}
		head, _, _ := request.DecodeHead(data)
		lacking := slices.DeleteFunc(e.feedsOf(&head), func(f *feed) bool { return f.progress().done >= number })
		if len(lacking) > 0 {
			e.drop(lacking, &head, errStoppedFirst)
		}
	}
}

// drop counts a request's records for each of some tables, and once in the total.
func (e *Engine) drop(from []*feed, head *request.Head, cause error) {
	records := int64(head.Records)
	for _, f := range from {
		f.health.update(func(s *TableStatus) { s.Dropped += records })
		if report := e.options.Dropped; report != nil {
			report(f.Name, records)
		}
	}
	e.drops.add(records, cause)
	e.drops.logSometimes()
}

func (d *drops) add(records int64, cause error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.records += records
	d.unlogged += records
	d.last = &Refusal{Time: time.Now(), Cause: cause}
}

// logSometimes logs at most once a minute. It comes back after each line, for the rest of a burst.
func (d *drops) logSometimes() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.unlogged == 0 {
		return
	}
	d.sometimes.Do(d.log)
	if d.unlogged == 0 {
		time.AfterFunc(logEvery, d.logSometimes)
	}
}

func (d *drops) logNow() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.unlogged > 0 {
		d.log()
	}
}

// log needs the lock.
func (d *drops) log() {
	d.logger.Warn("Records were dropped, since the lake could not take them and when_unavailable is drop",
		zap.Int64("records", d.unlogged), zap.Int64("since_start", d.records),
		zap.String("last_cause", d.last.Cause.Error()))
	d.unlogged = 0
}

func (d *drops) totals() (records int64, last *Refusal) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.records, d.last
}

package ingest

import (
	"maps"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// state is where one table stands in the journal, and decides what its worker does next.
// It has no I/O, lock or clock. An entry moves from right to left:
//
//	... committed | landing | open | backlog |
//	            done             cursor    offered
//
// Always, done <= cursor. And cursor <= offered, except after damage in the journal.
type state struct {
	conditions Conditions
	// backlogBytes is the size of a commit while the table is behind, unless collecting that takes backlogTime.
	backlogBytes int64
	backlogTime  time.Duration

	offered uint64 // the newest entry
	cursor  uint64 // entries up to here are in a batch, or need none
	done    uint64 // entries up to here are committed, or had nothing for the table
	hurried uint64 // entries up to here are to be committed now
	live    bool   // senders convert their requests; otherwise the worker reads the journal

	backlog tally  // in no batch yet
	open    *batch // takes the next entries
	landing *batch // takes no more, and is committed once it is converted; nil if there is none

	commitSoon bool // the open batch must be committed before another entry is admitted

	spoiled     bool             // a fault has left the rows in memory unfit to commit
	faulty      map[uint64]error // the entries that caused one, and are to be set aside
	singlyUntil uint64           // entries up to here get a commit each, to find out which is faulty

	repeats   map[uint64]bool // the entries that the table has from another writer
	redoUntil uint64          // the end of a commit that had some; newer entries would only bring new ones

	headway headway
}

func newState(conditions Conditions, backlogBytes int64) state {
	return state{
		conditions: conditions, backlogBytes: backlogBytes, backlogTime: conditions.Interval,
		open: &batch{}, faulty: map[uint64]error{}, repeats: map[uint64]bool{},
	}
}

// tally measures some requests.
type tally struct {
	records, bytes int64
	oldest         time.Time
}

func (t *tally) add(other tally) {
	if t.records == 0 || other.records > 0 && other.oldest.Before(t.oldest) {
		t.oldest = other.oldest
	}
	t.records += other.records
	t.bytes += other.bytes
}

// remove takes a request away. The oldest time is then right only if requests leave in order, as the backlog's do.
func (t *tally) remove(other tally) {
	*t = tally{max(t.records-other.records, 0), max(t.bytes-other.bytes, 0), other.oldest}
}

// action is what a worker is to do. The last three concern the current batch.
type action int

const (
	sleep action = iota
	startOver
	readJournal
	closeBatch  // so that it lands
	convertRest // carry on with its unfinished conversions
	writeRows   // turn its full converters into Parquet
	commitRows  // and the others too, and commit
)

// facts are what a decision needs beyond the state.
type facts struct {
	now       time.Time
	commitDue bool
}

// recheck bounds a sleep with rows waiting, so that a pending commit that grows old is noticed.
const recheck = time.Minute

// current returns the batch that the worker has in hand.
func (s *state) current() *batch {
	if s.landing != nil {
		return s.landing
	}
	return s.open
}

// goLiveIfCaughtUp reports whether senders convert their requests, from now on.
func (s *state) goLiveIfCaughtUp() bool {
	unfinished := len(s.open.unfinished) + len(s.current().unfinished)
	if !s.live && !s.spoiled && s.cursor >= s.offered && unfinished == 0 {
		s.live, s.backlog = true, tally{}
	}
	return s.live
}

// next decides, and changes nothing. For a sleep it also says how long at the most, or zero if nothing waits.
func (s *state) next(f facts) (action, time.Duration) {
	b := s.current()
	untilDue := s.conditions.Interval - f.now.Sub(b.converted.oldest)
	switch {
	case s.spoiled:
		return startOver, 0
	case b == s.open && s.commitIsDue(f, untilDue):
		return closeBatch, 0
	case b == s.landing && b.unconverted.records == 0:
		return commitRows, 0
	case len(b.full) > 0:
		return writeRows, 0
	case len(b.unfinished) > 0:
		return convertRest, 0
	case b.unconverted.records > 0 && (b == s.landing || !s.live || b.converted.records == 0):
		return sleep, recheck // until the senders are done with it
	case !s.live:
		return readJournal, 0
	case b.isEmpty():
		return sleep, 0
	}
	return sleep, min(untilDue, recheck)
}

func (s *state) commitIsDue(f facts, untilDue time.Duration) bool {
	b := s.open
	switch {
	case b.converted.records == 0:
		return false
	case s.reachedSize(b.converted), s.commitSoon, f.commitDue, b.first <= s.singlyUntil, s.isRedone():
		return true
	case s.live:
		return untilDue <= 0 || s.hurried > s.done
	}
	// A backlog is all overdue, and is better taken in large commits. But a slow table must not wait for one.
	tookLong := f.now.Sub(b.opened) >= s.backlogTime
	return tookLong || b.converted.bytes >= s.backlogBytes || s.hurried > s.done && s.cursor >= s.hurried
}

// isRedone reports whether the open batch has all that is left of a commit that had repeats.
func (s *state) isRedone() bool {
	return !s.open.isEmpty() && s.open.first <= s.redoUntil && s.cursor >= s.redoUntil
}

func (s *state) reachedSize(t tally) bool {
	return t.records >= s.conditions.Records || t.bytes >= s.conditions.Bytes
}

// wantsMore reports whether a table that is behind should admit another entry before it converts those that it has.
func (s *state) wantsMore(roundBytes int64) bool {
	b := s.open
	if s.cursor >= s.offered || s.commitSoon || s.isRedone() {
		return false
	}
	isEnough := b.unconverted.bytes >= roundBytes || s.reachedSize(b.all()) || b.all().bytes >= s.backlogBytes
	return b.isEmpty() || !isEnough && b.first > s.singlyUntil
}

// isNew reports whether a table at a position has an entry neither from this journal nor from another writer.
func (s *state) isNew(number uint64, position int64) bool {
	return number > max(s.cursor, uint64(position)) && !s.repeats[number]
}

// offerForeign notes a new entry that is not for the table.
func (s *state) offerForeign(number uint64) {
	caughtUp := s.cursor >= s.offered
	s.offered = number
	if caughtUp {
		s.pass(number)
	}
}

// fallBehind notes a new entry that was not admitted.
func (s *state) fallBehind(size tally) {
	s.live = false
	s.backlog.add(size)
}

// admit puts the next entry in the open batch, and returns that.
// It returns nil for one of another ingest day, or for one too many: the batch is then committed first.
func (s *state) admit(number uint64, size tally, now time.Time) *batch {
	b, day := s.open, vector.DayOf(size.oldest)
	if b.isEmpty() {
		b.first, b.day, b.opened, b.entries = number, day, now, 0
	}
	if day != b.day || b.entries >= maxEntries {
		s.commitSoon = true
		return nil
	}
	b.last, s.cursor = number, number
	b.entries++
	b.unconverted.add(size)
	return b
}

// holds is false for a batch that was given up while a sender was still converting for it.
func (s *state) holds(b *batch) bool { return b == s.open || b == s.landing }

// converted notes that an entry of a batch has given all its rows.
func (s *state) converted(b *batch, size tally, rows int64) {
	if !s.holds(b) {
		return
	}
	b.unconverted.remove(size)
	b.converted.add(tally{rows, size.bytes * rows / size.records, size.oldest})
	s.finishIfIdle()
}

// postpone leaves a conversion to the worker. Later entries wait in the journal meanwhile, and take no memory.
func (s *state) postpone(c *conversion) {
	if s.holds(c.batch) {
		c.batch.unfinished = append(c.batch.unfinished, c)
		s.live = false
	}
}

// pass moves the cursor over an entry that needs no batch.
func (s *state) pass(number uint64) {
	if number > s.cursor {
		s.cursor = number
		s.finishIfIdle()
	}
}

// finishIfIdle notes that a table with no rows waiting is done with all that it has seen.
func (s *state) finishIfIdle() {
	if s.landing == nil && s.open.isEmpty() {
		s.commitSoon = false
		s.finish(s.cursor)
	}
}

// closeBatch makes the open batch the landing one. Its commit reaches to the cursor.
func (s *state) closeBatch() {
	s.landing, s.open = s.open, &batch{}
	s.landing.upTo = s.cursor
	s.commitSoon = false
}

// committed notes that the landing batch is in the table.
func (s *state) committed() {
	upTo := s.landing.upTo
	s.landing = nil
	s.finish(upTo)
	s.finishIfIdle() // The entries that came meanwhile may have had nothing for the table.
}

func (s *state) finish(number uint64) {
	s.done = number
	s.headway.arrived()
	maps.DeleteFunc(s.faulty, func(faulty uint64, _ error) bool { return faulty <= number })
	maps.DeleteFunc(s.repeats, func(repeat uint64, _ bool) bool { return repeat <= number })
}

// spoil notes a fault in a batch, for which one of the entries from first to last is to blame.
func (s *state) spoil(b *batch, first, last uint64, cause error) {
	if !s.holds(b) {
		return
	}
	if first == last {
		s.faulty[first] = cause
	} else {
		s.singlyUntil = last
	}
	s.spoiled, s.live = true, false
	s.headway.arrived()
}

// redoWithout starts over, since the table has some entries of the landing batch already.
func (s *state) redoWithout(repeats []uint64) {
	for _, number := range repeats {
		s.repeats[number] = true
	}
	s.redoUntil = s.landing.upTo
	s.headway.arrived()
	s.startOver()
}

// startOver gives up all that is not committed. It will be read from the journal again.
func (s *state) startOver() {
	s.backlog = s.waiting()
	s.open, s.landing = &batch{}, nil
	s.cursor = s.done
	s.live, s.spoiled, s.commitSoon = false, false, false
	s.headway.steps = 0
}

// waiting measures all that is not committed.
func (s *state) waiting() tally {
	all := s.open.all()
	if s.landing != nil {
		all.add(s.landing.all())
	}
	all.add(s.backlog)
	return all
}

package ingest

import (
	"maps"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// state is where one table stands in the journal, and decides what its worker does next.
// It has no I/O, lock or clock. An entry moves from right to left:
//
//	... committed | landing | pending | backlog |
//	            done                cursor    offered
//
// Always, done <= cursor. And cursor <= offered, except after damage in the journal.
type state struct {
	conditions Conditions
	// backlogBytes is the size of a commit while the table is behind.
	backlogBytes int64

	offered uint64 // the newest entry
	cursor  uint64 // entries up to here are converted,
	skip    int    // and so many records of the next one
	done    uint64 // entries up to here are committed, or had nothing for the table
	hurried uint64 // entries up to here are to be committed now
	live    bool   // requests are converted as they come; otherwise the worker reads the journal

	backlog tally // not converted yet
	pending tally // converted, but not taken by a commit yet; counts rows, not records sent
	landing tally // taken by the commit under way

	day         vector.Day // on which all that is pending was ingested
	first, last uint64     // the entries from which the pending rows come
	commitSoon  bool       // what is pending must be committed before another entry is converted

	spoiled     bool             // a panic has left the rows in memory unfit to commit
	faulty      map[uint64]error // the entries that caused one, and are to be set aside
	singlyUntil uint64           // entries up to here get a commit each, to find out which is faulty

	headway headway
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

// action is what a worker is to do.
type action int

const (
	sleep action = iota
	readJournal
	writeRows  // turn the rows in memory into Parquet
	commitRows // and commit all that is pending, too
	startOver
)

// facts are what a decision needs beyond the state.
type facts struct {
	now      time.Time
	hasRows  bool // some are in memory
	crowded  bool // they should make room for more
	draftDue bool
}

// recheck bounds a sleep with rows pending, so that a draft that grows old is noticed.
const recheck = time.Minute

// goLiveIfCaughtUp reports whether requests are converted as they come, from now on.
func (s *state) goLiveIfCaughtUp() bool {
	if !s.live && !s.spoiled && s.cursor >= s.offered {
		s.live, s.backlog = true, tally{}
	}
	return s.live
}

// next decides, and changes nothing. For a sleep it also says how long at the most, or zero if nothing waits.
func (s *state) next(f facts) (action, time.Duration) {
	untilDue := s.conditions.Interval - f.now.Sub(s.pending.oldest)
	switch {
	case s.spoiled:
		return startOver, 0
	case s.commitIsDue(f, untilDue):
		return commitRows, 0
	case f.crowded, f.hasRows && s.skip > 0:
		return writeRows, 0
	case !s.live:
		return readJournal, 0
	case s.pending.records == 0:
		return sleep, 0
	}
	return sleep, min(untilDue, recheck)
}

func (s *state) commitIsDue(f facts, untilDue time.Duration) bool {
	switch {
	case s.pending.records == 0, s.skip > 0: // A commit covers whole entries.
		return false
	case s.reachedSize(), s.commitSoon, f.draftDue, s.first <= s.singlyUntil:
		return true
	case s.live:
		return untilDue <= 0 || s.hurried > s.done
	}
	// A backlog is all overdue, and is better taken in large commits.
	return s.pending.bytes >= s.backlogBytes || s.hurried > s.done && s.cursor >= s.hurried
}

func (s *state) reachedSize() bool {
	return s.pending.records >= s.conditions.Records || s.pending.bytes >= s.conditions.Bytes
}

// offerForeign notes a new entry that is not for the table.
func (s *state) offerForeign(number uint64) {
	caughtUp := s.cursor >= s.offered && s.skip == 0
	s.offered = number
	if caughtUp {
		s.pass(number)
	}
}

// fallBehind notes a new entry that was not converted, or not wholly.
func (s *state) fallBehind(size tally) {
	s.live = false
	s.backlog.add(size)
}

// admits reports whether rows of an ingest day may join the pending ones. If not, those are committed first.
func (s *state) admits(day vector.Day) bool {
	if s.pending.records > 0 && day != s.day {
		s.commitSoon = true
		return false
	}
	return true
}

// converted notes rows from an entry. Unless that was the whole of it, skip is how many of its records are done.
func (s *state) converted(number uint64, rows tally, skip int, whole bool) {
	if rows.records > 0 {
		if s.pending.records == 0 {
			s.first = number
		}
		s.day, s.last = vector.DayOf(rows.oldest), number
		s.pending.add(rows)
	}
	s.skip = skip
	if whole {
		s.pass(number)
	}
}

// pass moves the cursor over an entry. With no rows waiting, the table is done with it.
func (s *state) pass(number uint64) {
	if number <= s.cursor {
		return
	}
	s.cursor, s.skip = number, 0
	if s.pending.records == 0 && s.landing.records == 0 {
		s.finish(number)
	}
}

// leftBacklog notes that an entry has been read from the journal, and dealt with.
func (s *state) leftBacklog(size tally) {
	s.backlog = tally{max(s.backlog.records-size.records, 0), max(s.backlog.bytes-size.bytes, 0), size.oldest}
}

// beginCommit hands all that is pending to a commit.
func (s *state) beginCommit() {
	s.landing, s.pending = s.pending, tally{}
	s.commitSoon = false
}

// committed notes that the commit of entries up to a number has landed.
func (s *state) committed(number uint64) {
	s.landing = tally{}
	if s.pending.records == 0 {
		number = s.cursor // The entries that came meanwhile had nothing for the table.
	}
	s.finish(number)
}

func (s *state) finish(number uint64) {
	s.done = number
	s.headway.arrived()
	maps.DeleteFunc(s.faulty, func(faulty uint64, _ error) bool { return faulty <= number })
}

// spoil notes a panic, for which one of the entries from first to last is to blame.
func (s *state) spoil(first, last uint64, cause error) {
	if first == last {
		s.faulty[first] = cause
	} else {
		s.singlyUntil = last
	}
	s.spoiled, s.live = true, false
	s.headway.arrived()
}

// startOver gives up all that is not committed. It will be read from the journal again.
func (s *state) startOver() {
	s.backlog = s.waiting()
	s.pending, s.landing = tally{}, tally{}
	s.cursor, s.skip = s.done, 0
	s.live, s.spoiled, s.commitSoon = false, false, false
	s.headway.steps = 0
}

// waiting measures all that is not committed.
func (s *state) waiting() tally {
	all := s.landing
	all.add(s.pending)
	all.add(s.backlog)
	return all
}

// headway tells a table that is getting somewhere from one that keeps starting over, and doing the same work again.
type headway struct {
	count int // rises only with new work
	// steps counts the pieces of work since the last start or commit, and mostSteps is its record since that commit.
	steps, mostSteps int
}

func (h *headway) step() {
	h.steps++
	if h.steps > h.mostSteps {
		h.mostSteps = h.steps
		h.count++
	}
}

// arrived notes something that no starting over undoes.
func (h *headway) arrived() { *h = headway{count: h.count + 1} }

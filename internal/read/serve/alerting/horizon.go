package alerting

import (
	"cmp"
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// horizon works out, from one snapshot after another, up to when a table has all its records. It has no I/O or clock.
//
// A collector commits its requests in the order in which it accepted them, and a file's statistics tell when that was.
// So a commit proves that the table is filled that far, and one that lands late shows a backlog. No commit at all
// proves nothing: the senders may be silent, or the collectors cut off. That is taken for silence only after a while.
// The same holds for each collector that commits at a steady pace, whatever the others do.
type horizon struct {
	offset, silenceAfter time.Duration

	looked    time.Time       // when the last snapshot was asked for
	files     map[string]bool // the keys in that
	committed time.Time       // how far the commits reach
	reached   time.Time       // the furthest that rules were allowed to go
	holds     []hold
	paces     map[string]*pace // of the collectors

	downSince time.Time // zero while the table can be read
	// refillUntil is when the queues before the collectors, such as Kafka, should be empty again after an outage.
	refillUntil time.Time
}

// hold keeps the rules from passing a time, until a later one.
type hold struct {
	at, until time.Time
	reason    string
}

// reach says how far rules may go. It is never beyond due.
type reach struct {
	// due is where the table should be by now.
	due time.Time
	// proven goes by the commits, and assumed by their absence.
	proven, assumed time.Time
	// heldBy is why both are further back, if they are.
	heldBy string
}

func newHorizon(offset, silenceAfter time.Duration) *horizon {
	return &horizon{offset: offset, silenceAfter: max(offset, cmp.Or(silenceAfter, 6*offset))}
}

// slack is what the offset allows beyond the commit interval: 15 seconds by default. It covers a sender's batching,
// and is also a collector's longest pause between two attempts.
func (h *horizon) slack() time.Duration { return h.offset / 3 }

// nextCommit is how soon a collector that has a backlog, and can reach the store, has surely committed again.
func (h *horizon) nextCommit() time.Duration { return 2 * h.offset }

// fail notes that the table could not be read. The collectors may be unable to write it too.
func (h *horizon) fail(now time.Time) { h.downSince = cmp.Or(h.downSince, now) }

// see takes a snapshot that has every commit made before now.
func (h *horizon) see(s *table.Snapshot, now time.Time) reach {
	// The offset has room for a short failure. A wait after each would let a flaky store hold the rules for ever.
	if !h.downSince.IsZero() && now.Sub(h.looked) > h.slack() {
		h.holds = append(h.holds, hold{h.reached, now.Add(h.nextCommit()), "the store has just come back"})
		h.refillUntil = records.Later(h.refillUntil, now.Add(max(now.Sub(h.downSince), h.silenceAfter)))
	}
	h.downSince = time.Time{}
	files := make(map[string]bool, len(s.Files))
	for _, f := range s.Files {
		files[f.Key] = true
		isHistory := h.looked.IsZero() && now.Sub(f.Newest) > max(h.silenceAfter, h.nextCommit())
		if !h.files[f.Key] && !isHistory {
			h.add(s, f, now)
		}
	}
	if h.looked.IsZero() && len(files) > 0 && h.committed.IsZero() { // An outage may have ended a moment ago.
		h.holds = append(h.holds, hold{until: now.Add(h.slack()), reason: "the table has no recent commit"})
	}
	h.notePaces(s.Collectors)
	h.looked, h.files = now, files
	return h.reach(now)
}

func (h *horizon) notePaces(lastCommits map[string]time.Time) {
	paces := make(map[string]*pace, len(h.paces))
	for id, last := range lastCommits {
		if p := h.paces[id]; p != nil {
			p.note(last)
			paces[id] = p
		} else {
			paces[id] = &pace{last: last, isOlder: h.looked.IsZero()}
		}
	}
	h.paces = paces
}

// awaited returns a hold for each steady collector, before the records that its next commit would bring.
func (h *horizon) awaited(now time.Time) (holds []hold) {
	for _, p := range h.paces {
		shortest, longest, isSteady := p.usualGaps(h.offset)
		at := p.last.Add(max(shortest-h.offset, -h.slack()))
		next := hold{at: at, until: at.Add(h.silenceAfter)}
		if now.Sub(p.last) > longest+h.slack() {
			next.reason = "a collector has stopped committing"
		}
		if isSteady && now.Before(next.until) {
			holds = append(holds, next)
		}
	}
	return holds
}

// add learns from a file that the last snapshot did not have.
func (h *horizon) add(s *table.Snapshot, f table.File, now time.Time) {
	first, last := timesOf(s, f, role.IngestTime)
	h.committed = records.Later(h.committed, last)
	if f.Tier > 0 || f.IngestDay == table.NoDay { // It has older rows, and tells nothing of a collector's lag.
		return
	}
	landed := records.Later(f.Written, h.looked) // Its commit may have come long after its upload.
	isLate := landed.Sub(first) > h.offset
	if !isLate { // The collector would have added whatever came shortly before the upload.
		h.committed = records.Later(h.committed, f.Written.Add(-h.slack()))
	}
	// Records that waited in a queue were accepted late too, so only their own times show the backlog.
	if now.Before(h.refillUntil) {
		if _, newest := timesOf(s, f, role.EventTime); landed.Sub(newest) > h.offset && newest.After(h.reached) {
			isLate, last = true, records.Earlier(last, newest)
		}
	}
	// The rules have long passed what an old journal holds, so it would be of no use to wait for the rest.
	if isLate && h.reached.Sub(last) < h.silenceAfter {
		const reason = "a collector is committing a backlog"
		h.holds = append(h.holds, hold{last.Add(-h.slack()), records.Earlier(landed, now).Add(h.nextCommit()), reason})
	}
}

// timesOf falls back on when the file was written, if the table keeps no statistics of the column.
func timesOf(s *table.Snapshot, f table.File, r role.Role) (first, last time.Time) {
	for _, column := range role.Columns(s.Schema, r) {
		if first, last, isKnown := f.Stats().TimeRange(column); isKnown {
			return first, last
		}
	}
	return f.Newest, f.Newest
}

func (h *horizon) reach(now time.Time) reach {
	h.holds = slices.DeleteFunc(h.holds, func(one hold) bool { return !now.Before(one.until) })
	r := reach{due: now.Add(-h.offset).Truncate(time.Second)}
	limit := r.due
	for _, one := range slices.Concat(h.holds, h.awaited(now)) {
		if one.at.Before(limit) {
			limit, r.heldBy = one.at, one.reason
		}
	}
	r.proven = records.Earlier(limit, h.committed).Truncate(time.Millisecond) // Queries go by those, as statistics do.
	r.assumed = records.Earlier(limit, now.Add(-h.silenceAfter))
	h.reached = records.Later(h.reached, records.Later(r.proven, r.assumed))
	return r
}

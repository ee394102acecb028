package backfill

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"math"
	"time"
)

// An import leaves out the records that are older than a table's retention, since upkeep would drop them at once
// and their messages would still count as imported. Its commit then notes a cut-off: it has nothing from before.
//
// What is left of such a message is imported like a message of its own, whose hash covers the cut-off too. A later
// import with a longer retention stores that remainder, down to its own cut-off, and so on.

// A cutoff is an event time, in Unix µs.
type cutoff int64

const (
	// whole is the cut-off of a commit that left nothing out.
	whole cutoff = math.MinInt64
	// untouched is where a table's lack of a message ends, if it has nothing of it.
	untouched cutoff = math.MaxInt64
)

func cutoffOf(retention time.Duration) cutoff {
	if retention <= 0 {
		return whole
	}
	return cutoff(time.Now().Add(-retention).UnixMicro())
}

// remainder is what a table lacks of a message: its records from before a time.
type remainder struct {
	before cutoff
	leftBy int64 // the commit that left it out, or zero
}

// hashOf returns the hash under which the remainder of a message is marked.
func (r remainder) hashOf(message hash) hash {
	if r.before == untouched {
		return message
	}
	sum := sha256.Sum256(binary.LittleEndian.AppendUint64(message[:], uint64(r.before)))
	return hash(sum[:])
}

// remainderOf follows a message's marks from one cut-off to the next. Ask about a file's messages in order.
func (t *target) remainderOf(ctx context.Context, message hash) (remainder, error) {
	left := remainder{before: untouched}
	for left.before != whole {
		h := left.hashOf(message)
		if t.waiting[h] {
			return remainder{before: whole}, nil // This import has taken all that it wants of it.
		}
		next, isMarked, err := t.marks.find(ctx, h, left.leftBy)
		if !isMarked || err != nil {
			return left, err
		}
		left = next
	}
	return left, nil
}

// stretch is a file's messages from a number on, up to the next stretch, of which the same is left.
type stretch struct {
	from int64
	remainder
	// run is the same for stretches that only unmarked messages part. A run is all their messages, whatever they
	// hold, so two imports that would store the same remainder start with the same one, whatever their cut-offs.
	run int64
}

// survey notes what the table lacks of a file's next message.
func (t *target) survey(ctx context.Context, m message) error {
	left, err := t.remainderOf(ctx, m.hash)
	next := stretch{m.number, left, m.number}
	if left.before == untouched {
		next.before = whole // It had nothing for the table, unless it turns out to lie after resume.
	} else {
		if t.resume > 0 && left == t.lastMarked.remainder {
			next.run = t.lastMarked.run
		}
		t.resume, t.lastMarked = m.number, next
	}
	if len(t.stretches) == 0 || t.stretches[len(t.stretches)-1].remainder != next.remainder {
		t.stretches = append(t.stretches, next)
	}
	return err
}

// lacks returns what the table lacks of a message that was surveyed. Ask about them in order.
func (t *target) lacks(m message) stretch {
	if m.number > t.resume {
		return stretch{remainder: remainder{before: untouched}}
	}
	for len(t.stretches) > 1 && t.stretches[1].from <= m.number {
		t.stretches = t.stretches[1:]
	}
	return t.stretches[0]
}

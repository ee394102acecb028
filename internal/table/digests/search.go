package digests

import (
	"context"
	"encoding/binary"
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/table"
)

const (
	// An index holds so much before and after the period of a search, so that the next ones need no file.
	// A journal's times are nearly in order.
	lookBack  = int64(time.Minute / time.Millisecond)
	lookAhead = int64(time.Hour / time.Millisecond)
	// leastWindow is how far the window may shrink when the index is at its limit. Beyond that, files are read again.
	leastWindow = int64(30 * time.Second / time.Millisecond)
)

// Search looks for the requests of one pending commit among those of the table.
type Search struct {
	index    *Index
	requests []table.Request
	accepted period
	window   int64 // in milliseconds
	reach    int64 // how much of the window before the first request was searched

	places map[digest][]int // in requests
	// filter has a bit for each request, so that nearly every other digest costs no look into the map.
	filter []uint64

	loads   int // of the index, when the files were searched
	repeats map[int]bool
}

// NewSearch prepares a search for requests that were accepted less than a window apart from the given ones.
func (x *Index) NewSearch(requests []table.Request, window time.Duration) *Search {
	s := &Search{
		index: x, requests: requests, accepted: never, window: window.Milliseconds(), reach: window.Milliseconds(),
		places: make(map[digest][]int, len(requests)), filter: make([]uint64, 1<<bits.Len(uint(len(requests)))),
	}
	for i, r := range requests {
		d, millis := digest(r.Digest[:digestSize]), r.Accepted.UnixMilli()
		s.places[d], s.accepted = append(s.places[d], i), s.accepted.union(period{millis, millis})
		word, bit := s.bitOf(d[:])
		s.filter[word] |= bit
	}
	return s
}

func (s *Search) bitOf(digest []byte) (word int, bit uint64) {
	n := binary.LittleEndian.Uint32(digest)
	return int(n/64) & (len(s.filter) - 1), 1 << (n % 64)
}

// Window returns the window that the search could keep to.
func (s *Search) Window() time.Duration { return time.Duration(s.reach) * time.Millisecond }

// Repeats returns the places of the requests that the table has, as its log was last read.
// Call it again whenever the log has moved on.
func (s *Search) Repeats(ctx context.Context) ([]int, error) {
	x := s.index
	if len(s.requests) == 0 {
		return nil, nil
	}
	if err := x.load(ctx); err != nil {
		return nil, err
	}
	if s.loads != x.loads {
		s.repeats = map[int]bool{}
		if err := s.searchSaved(ctx); err != nil {
			return nil, err
		}
		s.loads = x.loads
	}
	for _, r := range x.runs {
		s.searchRun(r)
	}
	return slices.Sorted(maps.Keys(s.repeats)), nil
}

func (s *Search) wanted() period { return period{s.accepted.from - s.window, s.accepted.to + s.window} }

// searchSaved searches the files, unless the index holds what they have of the wanted period.
func (s *Search) searchSaved(ctx context.Context) error {
	x, wanted := s.index, s.wanted()
	s.reach = s.window
	switch {
	case x.held.covers(wanted):
		x.isCramped = false
		x.keepOnly(period{max(x.held.from, wanted.from-lookBack), x.held.to})
	case x.isFullBefore(s.accepted.from) && x.held.covers(period{s.accepted.from - leastWindow, wanted.to}):
		s.reach = s.accepted.from - x.held.from
	default:
		x.isCramped = false
		x.keepOnly(never)
		if err := s.searchFiles(ctx, period{wanted.from - lookBack, wanted.to + lookAhead}); err != nil {
			x.keepOnly(never)
			return err
		}
	}
	return nil
}

// searchFiles also fills the index with a period around the wanted one, as far as it has room.
func (s *Search) searchFiles(ctx context.Context, around period) error {
	x := s.index
	if !x.hasNamedAny() {
		x.held = around
		return nil
	}
	files, err := listFiles(ctx, x.log.Store, x.log.Metadata.ID, around)
	if err != nil {
		return err
	}
	x.held = around
	for some := range slices.Chunk(files, filesAtOnce) {
		if next := some[0].from; next > s.wanted().to && x.size > x.limit/2 {
			x.held.to = next - 1
			return nil
		}
		contents, err := readFiles(ctx, x.log.Store, some)
		if err != nil {
			return err
		}
		for i, content := range contents {
			runs, err := runsIn(content)
			x.noteUnreadable(some[i].key, err)
			for _, r := range runs {
				s.searchRun(r)
				x.add(r)
			}
		}
		x.Trim()
	}
	return nil
}

func (s *Search) searchRun(r run) {
	if !r.overlaps(s.wanted()) {
		return
	}
	var times []int64
	for i := range r.count() {
		d := r.digests[i*digestSize:][:digestSize]
		if word, bit := s.bitOf(d); s.filter[word]&bit == 0 {
			continue
		}
		for _, place := range s.places[digest(d)] {
			if times == nil {
				times, _ = readTimes(r.times, r.count())
			}
			if apart := times[i] - s.requests[place].Accepted.UnixMilli(); max(apart, -apart) < s.window {
				s.repeats[place] = true
			}
		}
	}
}

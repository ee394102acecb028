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
	margin   int64 // how far around the requests the search looks; at least the window
	reach    int64 // how much of the margin before the first request was searched

	// offsets are those of the requests. Shared are the table's spans that have some of them too.
	offsets, shared offsets
	redelivered     []int // the places of messages that are among the requests twice

	places map[digest][]int // in requests
	// filter has a bit for each request, so that nearly every other digest costs no look into the map.
	filter []uint64

	loads   int // of the index, when the files were searched
	repeats map[int]bool
}

// NewSearch prepares a search for requests that were accepted less than a window apart from the given ones.
func (x *Index) NewSearch(requests []table.Request, window time.Duration) *Search {
	s := &Search{
		index: x, requests: requests, accepted: never, window: window.Milliseconds(), offsets: offsetsOf(requests),
		places: make(map[digest][]int, len(requests)), filter: make([]uint64, 1<<bits.Len(uint(len(requests)))),
	}
	s.margin = s.window
	// A broker's messages are seldom quite in order, and the neighbouring slots should need no file.
	if len(s.offsets) > 0 || x.offsets != nil {
		s.margin = max(s.window, 2*slotLength)
	}
	s.reach = s.margin
	for i, r := range requests {
		d, millis := digest(r.Digest[:digestSize]), r.Accepted.UnixMilli()
		isSameMessage := func(place int) bool {
			return requests[place].Partition == r.Partition && requests[place].Offset == r.Offset
		}
		if r.Partition != 0 && slices.ContainsFunc(s.places[d], isSameMessage) {
			s.redelivered = append(s.redelivered, i)
		}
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
func (s *Search) Window() time.Duration {
	return time.Duration(min(s.reach, s.window)) * time.Millisecond
}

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
	isFirst := s.loads != x.loads
	if isFirst {
		s.repeats = map[int]bool{}
		for _, place := range s.redelivered {
			s.repeats[place] = true
		}
	}
	if err := s.findShared(ctx); err != nil {
		return nil, err
	}
	if isFirst {
		if err := s.searchSaved(ctx); err != nil {
			return nil, err
		}
		if err := s.searchShared(ctx); err != nil {
			return nil, err
		}
		s.loads = x.loads
	}
	periods := append(s.shared.periods(), s.wanted())
	for _, r := range x.runs {
		if slices.ContainsFunc(periods, r.overlaps) {
			s.searchRun(r)
		}
	}
	return slices.Sorted(maps.Keys(s.repeats)), nil
}

func (s *Search) wanted() period { return period{s.accepted.from - s.margin, s.accepted.to + s.margin} }

func (s *Search) findShared(ctx context.Context) error {
	if len(s.offsets) == 0 {
		return nil
	}
	err := s.index.loadOffsets(ctx)
	s.shared = s.index.offsets.sharedWith(s.offsets)
	return err
}

// searchShared searches the files of the shared spans outside the wanted period. There are none but after a long pause.
func (s *Search) searchShared(ctx context.Context) error {
	x, whole := s.index, never
	periods := slices.DeleteFunc(s.shared.periods(), s.wanted().covers)
	if len(periods) == 0 {
		return nil
	}
	for _, p := range periods {
		whole = whole.union(p)
	}
	files, err := listFiles(ctx, x.log.Store, x.log.Metadata.ID, whole)
	if err != nil {
		return err
	}
	files = slices.DeleteFunc(files, func(f file) bool { return !slices.ContainsFunc(periods, f.overlaps) })
	for some := range slices.Chunk(files, filesAtOnce) {
		runs, err := x.readRuns(ctx, some)
		if err != nil {
			return err
		}
		for _, r := range runs {
			s.searchRun(r)
		}
	}
	return nil
}

// searchSaved searches the files, unless the index holds what they have of the wanted period.
func (s *Search) searchSaved(ctx context.Context) error {
	x, wanted := s.index, s.wanted()
	s.reach = s.margin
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
		runs, err := x.readRuns(ctx, some)
		if err != nil {
			return err
		}
		for _, r := range runs {
			if r.overlaps(s.wanted()) {
				s.searchRun(r)
			}
			x.add(r)
		}
		x.Trim()
	}
	return nil
}

func (x *Index) readRuns(ctx context.Context, files []file) (all []run, _ error) {
	contents, err := readFiles(ctx, x.log.Store, files)
	if err != nil {
		return nil, err
	}
	for i, content := range contents {
		runs, err := runsIn(content)
		x.noteUnreadable(files[i].key, err)
		all = append(all, runs...)
	}
	return all, nil
}

func (s *Search) searchRun(r run) {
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
			if s.isRepeatedAt(s.requests[place], times[i]) {
				s.repeats[place] = true
			}
		}
	}
}

// isRepeatedAt reports whether a request repeats one that has its digest, and was accepted at some time.
func (s *Search) isRepeatedAt(r table.Request, millis int64) bool {
	apart := millis - r.Accepted.UnixMilli()
	hasOffset := func(shared span) bool { return shared.has(r.Offset, millis) }
	return max(apart, -apart) < s.window || slices.ContainsFunc(s.shared[r.Partition], hasOffset)
}

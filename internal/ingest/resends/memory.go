// Package resends recognises a request that one collector has accepted before, so that it never enters the journal.
//
// A Rule says which requests are looked for, and gives each a digest. A Memory keeps the digests for a window, and
// saves them beside the journal. Only the table can know of another collector's copy: see package digests.
package resends

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// maxRemembered bounds the memory, at about 80 MiB. Past it the window shrinks.
const maxRemembered = 1_000_000

// Memory has the digests of the requests of the last window. It is safe for concurrent use.
type Memory struct {
	window  time.Duration
	now     func() time.Time
	beside  *journal.Options // of the journal beside which they are saved; nil if they need not outlast the process
	saved   *savedDigests    // nil until that succeeds
	v1Until atomic.Int64     // until when some of the remembered digests are of version 1, in Unix µs

	mu       sync.Mutex
	underWay map[Digest]chan struct{} // each is closed once the journal has answered
	numbers  map[Digest]uint64        // of the accepted ones; zero if an earlier process accepted it
	accepted []sighting               // oldest first
	unsaved  []sighting

	unanswered map[Digest]uint64 // see unanswered.go
	outdated   map[Digest]int    // how many of a digest's sightings have been followed by a newer one
}

// sighting is a digest, and its request's ingest time in Unix µs.
type sighting struct {
	digest Digest
	micros int64
}

// NewMemory returns an empty one. Its clock must be the one that stamps the requests.
func NewMemory(window time.Duration, now func() time.Time) *Memory {
	return &Memory{
		window: window, now: now, underWay: map[Digest]chan struct{}{}, numbers: map[Digest]uint64{},
		unanswered: map[Digest]uint64{}, outdated: map[Digest]int{},
	}
}

func (m *Memory) isRecent(micros int64) bool { return m.now().Sub(time.UnixMicro(micros)) < m.window }

// Found notes a request that an earlier process left in the journal.
func (m *Memory) Found(head *request.Head, payload []byte) {
	if head.Digest != (Digest{}) && m.isRecent(head.Time.UnixMicro()) {
		seen := sighting{UpToDate(head, payload), head.Time.UnixMicro()}
		m.unsaved = append(m.unsaved, seen)
		m.remember(seen, 0)
	}
}

// Open reads the digests that earlier processes saved, and saves the later ones there too.
// If it fails, as it does on a full disk, each save tries again.
func (m *Memory) Open(ctx context.Context, beside journal.Options) error {
	m.beside = &beside
	return m.openSaved(ctx)
}

func (m *Memory) openSaved(ctx context.Context) (err error) {
	var recent []sighting
	m.saved, err = openSavedDigests(ctx, *m.beside, func(seen sighting, isV1 bool) {
		if m.isRecent(seen.micros) {
			recent = append(recent, seen)
		}
		if isV1 {
			m.v1Until.Store(max(m.v1Until.Load(), seen.micros+m.window.Microseconds()))
		}
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, seen := range recent {
		m.remember(seen, 0)
	}
	slices.SortFunc(m.accepted, func(a, b sighting) int { return cmp.Compare(a.micros, b.micros) })
	return err
}

func (m *Memory) remember(seen sighting, number uint64) {
	if _, isKnown := m.numbers[seen.digest]; !isKnown {
		m.numbers[seen.digest] = number
		m.accepted = append(m.accepted, seen)
	}
}

// Claim returns the number of the accepted request that an identified one repeats. If there is none,
// the caller must Decide this one. An identical request that is under way is waited for.
func (m *Memory) Claim(ctx context.Context, head *request.Head, payload []byte) (_ uint64, isResend bool, _ error) {
	digests := []Digest{head.Digest}
	if m.now().UnixMicro() < m.v1Until.Load() {
		digests = append(digests, digestV1(head, payload))
	}
	for {
		number, isResend, rival := m.findOrClaim(digests)
		if rival == nil {
			return number, isResend, nil
		}
		select {
		case <-rival:
		case <-ctx.Done():
			return 0, false, ctx.Err()
		}
	}
}

// findOrClaim looks for any of a request's digests, and claims the first.
func (m *Memory) findOrClaim(digests []Digest) (number uint64, isResend bool, rival <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.forgetOld()
	for _, d := range digests {
		if number, isResend = m.numbers[d]; isResend {
			return number, true, nil
		}
	}
	if number, isResend = m.unanswered[digests[0]]; isResend {
		return number, true, nil
	}
	if rival = m.underWay[digests[0]]; rival == nil {
		m.underWay[digests[0]] = make(chan struct{})
	}
	return 0, false, rival
}

func (m *Memory) forgetOld() {
	for len(m.accepted) > maxRemembered || len(m.accepted) > 0 && !m.isRecent(m.accepted[0].micros) {
		m.forget(m.accepted[0].digest)
		m.accepted = m.accepted[1:]
	}
	m.unsaved = m.unsaved[max(0, len(m.unsaved)-maxRemembered):]
}

// Decide notes whether the journal took a request. It does nothing for one that was not claimed.
func (m *Memory) Decide(head *request.Head, result journal.Result) {
	if head.Digest == (Digest{}) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	close(m.underWay[head.Digest])
	delete(m.underWay, head.Digest)
	if result.Err != nil {
		return
	}
	seen := sighting{head.Digest, head.Time.UnixMicro()}
	m.remember(seen, result.Number)
	if m.beside != nil {
		m.unsaved = append(m.unsaved, seen)
	}
}

// Save makes the new digests durable apart from their entries, and drops the forgotten ones from the disk.
// It is for one goroutine at a time.
func (m *Memory) Save(ctx context.Context) error {
	if m.beside == nil {
		return nil
	}
	if m.saved == nil {
		if err := m.openSaved(ctx); err != nil {
			return err
		}
	}
	m.mu.Lock()
	m.forgetOld()
	unsaved, oldest := m.unsaved, m.now().UnixMicro()
	if len(m.accepted) > 0 {
		oldest = m.accepted[0].micros
	}
	m.unsaved = nil
	m.mu.Unlock()
	m.saved.dropBefore(oldest)
	err := m.saved.add(ctx, unsaved)
	if err != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.unsaved = append(unsaved, m.unsaved...)
	}
	return err
}

// Close closes the saved digests.
func (m *Memory) Close() error {
	if m.saved == nil {
		return nil
	}
	return m.saved.journal.Close()
}

package ingest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Deduplication says which requests are dropped when they come again.
type Deduplication struct {
	// Window is how long a request is remembered. Zero drops none.
	Window time.Duration
	// OnlyUnique spares the requests that new events could repeat.
	OnlyUnique bool
}

// Covers reports whether a resend of a request would be dropped.
//
// A message's offset alone does not make it unique, since a topic that is made anew, or another cluster, has the same
// offsets. Together with a time, however coarse, it does.
func (d Deduplication) Covers(r *request.Request) bool {
	return d.Window > 0 && (!d.OnlyUnique || r.IsUnique() || r.Message.Exists() && r.HasTime(0))
}

// identify sets what a covered request is recognised by.
func (d Deduplication) identify(head *request.Head, r *request.Request, payload []byte) {
	head.Message = r.Message
	if !r.Message.Exists() {
		head.Digest = digestOf(head, xxh3.Hash128(payload).Bytes(), "")
		return
	}
	stamp := r.ReadingTime()
	switch {
	case r.IsUnique(), !d.OnlyUnique && stamp == 0: // It may have been produced twice, so its offset does not count.
		head.Digest = digestOf(head, r.StableSum(payload, stamp != 0), "")
	case d.OnlyUnique && !r.HasTime(stamp): // Its only time must count. If the receiver has set that, none is a repeat.
		head.Digest = digestOf(head, r.StableSum(payload, false), r.Message.String())
	default:
		head.Digest = digestOf(head, r.StableSum(payload, stamp != 0), r.Message.String())
	}
}

// digest stands for a request's payload, stream and envelope headers: the same payload from elsewhere is no resend.
type digest = [16]byte

func origin(head *request.Head) []byte { return head.AppendOrigin([]byte{byte(head.Signal)}) }

func digestOf(head *request.Head, ofPayload [16]byte, message string) digest {
	return xxh3.Hash128(append(append(origin(head), ofPayload[:]...), message...)).Bytes()
}

// digestV1 is the digest in version 1 of the saved digests.
func digestV1(head *request.Head, payload []byte) digest {
	hash := sha256.New()
	hash.Write(origin(head))
	hash.Write(payload)
	return digest(hash.Sum(nil))
}

// upToDate returns the digest of a journal's entry as this release computes it. The entry does not say which it has.
func upToDate(head *request.Head, payload []byte) digest {
	if head.Digest == (digest{}) || head.Message.Exists() {
		return head.Digest
	}
	current := digestOf(head, xxh3.Hash128(payload).Bytes(), "")
	if head.Digest == current || head.Digest == digestV1(head, payload) {
		return current
	}
	return head.Digest
}

// maxRemembered bounds the memory, at about 80 MiB. Past it the window shrinks.
const maxRemembered = 1_000_000

// resends remembers the requests of the last while, to recognise one that is sent again.
type resends struct {
	window  time.Duration
	now     func() time.Time
	beside  *journal.Options // of the journal beside which they are saved; nil if they need not outlast the process
	saved   *savedDigests    // nil until that succeeds
	v1Until atomic.Int64     // until when some of the remembered digests are of version 1, in Unix µs

	mu       sync.Mutex
	underWay map[digest]chan struct{} // each is closed once the journal has answered
	numbers  map[digest]uint64        // of the accepted ones; zero if an earlier process accepted it
	accepted []sighting               // oldest first
	unsaved  []sighting

	unanswered map[digest]uint64 // see unanswered.go
	outdated   map[digest]int    // how many of a digest's sightings have been followed by a newer one
}

// sighting is a digest, and its request's ingest time in Unix µs.
type sighting struct {
	digest digest
	micros int64
}

func newResends(window time.Duration, now func() time.Time) *resends {
	return &resends{
		window: window, now: now, underWay: map[digest]chan struct{}{}, numbers: map[digest]uint64{},
		unanswered: map[digest]uint64{}, outdated: map[digest]int{},
	}
}

func (r *resends) isRecent(micros int64) bool { return r.now().Sub(time.UnixMicro(micros)) < r.window }

// found notes a request that an earlier process left in the journal.
func (r *resends) found(head *request.Head, payload []byte) {
	if head.Digest != (digest{}) && r.isRecent(head.Time.UnixMicro()) {
		seen := sighting{upToDate(head, payload), head.Time.UnixMicro()}
		r.unsaved = append(r.unsaved, seen)
		r.remember(seen, 0)
	}
}

// open reads the digests that earlier processes saved, and saves the later ones there too.
// If it fails, as it does on a full disk, each save tries again.
func (r *resends) open(ctx context.Context, beside journal.Options) error {
	r.beside = &beside
	return r.openSaved(ctx)
}

func (r *resends) openSaved(ctx context.Context) (err error) {
	var recent []sighting
	r.saved, err = openSavedDigests(ctx, *r.beside, func(seen sighting, isV1 bool) {
		if r.isRecent(seen.micros) {
			recent = append(recent, seen)
		}
		if isV1 {
			r.v1Until.Store(max(r.v1Until.Load(), seen.micros+r.window.Microseconds()))
		}
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, seen := range recent {
		r.remember(seen, 0)
	}
	slices.SortFunc(r.accepted, func(a, b sighting) int { return cmp.Compare(a.micros, b.micros) })
	return err
}

func (r *resends) remember(seen sighting, number uint64) {
	if _, isKnown := r.numbers[seen.digest]; !isKnown {
		r.numbers[seen.digest] = number
		r.accepted = append(r.accepted, seen)
	}
}

// claim returns the number of the accepted request that an identified one repeats. If there is none,
// the caller must decide this one. An identical request that is under way is waited for.
func (r *resends) claim(ctx context.Context, head *request.Head, payload []byte) (_ uint64, isResend bool, _ error) {
	digests := []digest{head.Digest}
	if r.now().UnixMicro() < r.v1Until.Load() {
		digests = append(digests, digestV1(head, payload))
	}
	for {
		number, isResend, rival := r.findOrClaim(digests)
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
func (r *resends) findOrClaim(digests []digest) (number uint64, isResend bool, rival <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forgetOld()
	for _, d := range digests {
		if number, isResend = r.numbers[d]; isResend {
			return number, true, nil
		}
	}
	if number, isResend = r.unanswered[digests[0]]; isResend {
		return number, true, nil
	}
	if rival = r.underWay[digests[0]]; rival == nil {
		r.underWay[digests[0]] = make(chan struct{})
	}
	return 0, false, rival
}

func (r *resends) forgetOld() {
	for len(r.accepted) > maxRemembered || len(r.accepted) > 0 && !r.isRecent(r.accepted[0].micros) {
		r.forget(r.accepted[0].digest)
		r.accepted = r.accepted[1:]
	}
	r.unsaved = r.unsaved[max(0, len(r.unsaved)-maxRemembered):]
}

// decide notes whether the journal took a request. It does nothing for one that was not claimed.
func (r *resends) decide(head *request.Head, result journal.Result) {
	if head.Digest == (digest{}) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.underWay[head.Digest])
	delete(r.underWay, head.Digest)
	if result.Err != nil {
		return
	}
	seen := sighting{head.Digest, head.Time.UnixMicro()}
	r.remember(seen, result.Number)
	if r.beside != nil {
		r.unsaved = append(r.unsaved, seen)
	}
}

// save makes the new digests durable apart from their entries, and drops the forgotten ones from the disk.
// It is for one goroutine at a time.
func (r *resends) save(ctx context.Context) error {
	if r.beside == nil {
		return nil
	}
	if r.saved == nil {
		if err := r.openSaved(ctx); err != nil {
			return err
		}
	}
	r.mu.Lock()
	r.forgetOld()
	unsaved, oldest := r.unsaved, r.now().UnixMicro()
	if len(r.accepted) > 0 {
		oldest = r.accepted[0].micros
	}
	r.unsaved = nil
	r.mu.Unlock()
	r.saved.dropBefore(oldest)
	err := r.saved.add(ctx, unsaved)
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.unsaved = append(unsaved, r.unsaved...)
	}
	return err
}

func (r *resends) close() error {
	if r.saved == nil {
		return nil
	}
	return r.saved.journal.Close()
}

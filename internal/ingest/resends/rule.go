package resends

import (
	"crypto/sha256"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Rule says which requests are dropped when they come again.
type Rule struct {
	// Window is how long a request is remembered. Zero drops none.
	Window time.Duration
	// OnlyUnique spares the requests that new events could repeat.
	OnlyUnique bool
}

// Covers reports whether a resend of a request would be dropped.
//
// A message's offset alone does not make it unique, since a topic that is made anew, or another cluster, has the same
// offsets. Together with a time, however coarse, it does.
func (rule Rule) Covers(r *request.Request) bool {
	return rule.Window > 0 && (!rule.OnlyUnique || r.IsUnique() || r.Message.Exists() && r.HasTime(0))
}

// Identify sets what a covered request is recognised by.
func (rule Rule) Identify(head *request.Head, r *request.Request, payload []byte) {
	head.Message = r.Message
	if !r.Message.Exists() {
		head.Digest = digestOf(head, xxh3.Hash128(payload).Bytes(), "")
		return
	}
	stamp := r.ReadingTime()
	switch {
	case r.IsUnique(), !rule.OnlyUnique && stamp == 0:
		// It may have been produced twice, so its offset does not count.
		head.Digest = digestOf(head, r.StableSum(payload, stamp != 0), "")
	case rule.OnlyUnique && !r.HasTime(stamp):
		// Its only time must count. If the receiver has set that, none is a repeat.
		head.Digest = digestOf(head, r.StableSum(payload, false), r.Message.String())
	default:
		head.Digest = digestOf(head, r.StableSum(payload, stamp != 0), r.Message.String())
	}
}

// Digest stands for a request's payload, stream and envelope headers: the same payload from elsewhere is no resend.
type Digest = [16]byte

func origin(head *request.Head) []byte { return head.AppendOrigin([]byte{byte(head.Signal)}) }

func digestOf(head *request.Head, ofPayload [16]byte, message string) Digest {
	return xxh3.Hash128(append(append(origin(head), ofPayload[:]...), message...)).Bytes()
}

// digestV1 is the digest in version 1 of the saved digests.
func digestV1(head *request.Head, payload []byte) Digest {
	hash := sha256.New()
	hash.Write(origin(head))
	hash.Write(payload)
	return Digest(hash.Sum(nil))
}

// UpToDate returns the digest of a journal's entry as this release computes it. The entry does not say which it has.
func UpToDate(head *request.Head, payload []byte) Digest {
	if head.Digest == (Digest{}) || head.Message.Exists() {
		return head.Digest
	}
	current := digestOf(head, xxh3.Hash128(payload).Bytes(), "")
	if head.Digest == current || head.Digest == digestV1(head, payload) {
		return current
	}
	return head.Digest
}

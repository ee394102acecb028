package pace

import (
	"context"
	"errors"
	"time"
)

const (
	// UsualPatience is how long OpenTelemetry's SDKs wait for an answer. HTTP does not tell a sender's own limit.
	UsualPatience = 10 * time.Second
	// leastPatience keeps a sender that was killed, or that hardly waits, from shedding the others' load.
	leastPatience = 2 * time.Second
	// patienceMemory is how long a sender that has hung up, or a filling room, counts for later requests.
	patienceMemory = 5 * time.Minute
	endless        = 24 * time.Hour
)

// patience is how long the senders that tell no deadline are taken to wait. Without a reason to think otherwise,
// that is endless, so that no request is refused which its sender would have seen through.
type patience struct {
	length time.Duration
	noted  time.Time
}

func (p *patience) known() time.Duration {
	if time.Since(p.noted) < patienceMemory {
		return p.length
	}
	return endless
}

// assumeUsual is for a room that is filling. Some requests must go then anyway, and best those that may time out.
func (p *patience) assumeUsual() {
	if p.known() == endless {
		*p = patience{UsualPatience, time.Now()}
	}
}

func timeLeft(ctx context.Context) time.Duration {
	if deadline, has := ctx.Deadline(); has {
		return time.Until(deadline)
	}
	return endless
}

// NoteUnanswered learns a sender's patience, if it has hung up before its deadline.
func (p *Pace) NoteUnanswered(ctx context.Context, after time.Duration) {
	if !errors.Is(ctx.Err(), context.Canceled) || after < leastPatience {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.patience = patience{after, time.Now()}
}

// isTooEarly reports whether a sender would wait for one commit, but not also for what is left of the one under way.
// Light traffic is never refused for that.
func (p *Pace) isTooEarly(ctx context.Context) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	usage := p.room.Usage()
	if usage.Held >= usage.Limit/2 {
		p.patience.assumeUsual()
	}
	if p.began.IsZero() || !p.wasFull && usage.Held < leastCapacity {
		return false
	}
	limit := min(timeLeft(ctx), p.patience.known())
	wait := max(p.lastTook-time.Since(p.began), 0) + p.lastTook
	// The margin is for the request's way here, and for a commit that takes longer than the last.
	return p.lastTook < limit && wait > limit*4/5
}

package pace

import (
	"context"
	"errors"
	"time"
)

const (
	// usualPatience is how long OpenTelemetry's SDKs wait for an answer. HTTP does not tell a sender's own limit.
	usualPatience = 10 * time.Second
	// leastPatience keeps a sender that was killed, or that hardly waits, from shedding the others' load.
	leastPatience = 2 * time.Second
	// patienceMemory is how long a sender that has hung up counts for the others.
	patienceMemory = 5 * time.Minute
	endless        = 24 * time.Hour
)

// patience is how long the senders that tell no deadline are taken to wait.
type patience struct {
	length time.Duration
	noted  time.Time
}

func (p patience) known() time.Duration {
	if time.Since(p.noted) < patienceMemory {
		return p.length
	}
	return endless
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

// isTooEarly reports whether the store's latency lets a sender wait for one commit, but not also for what is left of
// the one under way. Only a sender that is known to give up is refused for that, and only under load.
func (p *Pace) isTooEarly(ctx context.Context) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	isLight := !p.wasFull && p.room.Usage().Held < leastCapacity
	if p.began.IsZero() || isLight {
		return false
	}
	latency, underWay := min(p.capacity.fixed, p.lastTook), time.Since(p.began)
	inTime := min(timeLeft(ctx), p.patience.known()) * 9 / 10
	return latency < inTime && 2*latency-underWay > inTime
}

// Package chance is the one source of what Lakehouse leaves to chance: ids,
// jitter, the error of the clock, and which of several goroutines goes first.
//
// Normally the operating system and Go's scheduler decide. The simulation puts a
// Source in the context instead, so that a seed replays a run exactly.
package chance

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"time"

	"github.com/google/uuid"
)

// Source decides in place of the operating system and Go's scheduler.
// It is safe for concurrent use.
type Source interface {
	// Fill fills p with random bytes.
	Fill(p []byte)
	// Yield returns when it is the named goroutine's turn to run.
	Yield(name string)
}

type sourceKey struct{}

// With returns a context under which the source decides.
func With(ctx context.Context, source Source) context.Context {
	return context.WithValue(ctx, sourceKey{}, source)
}

type skewKey struct{}

// WithSkew returns a context under which the clock is ahead by so much.
func WithSkew(ctx context.Context, skew time.Duration) context.Context {
	return context.WithValue(ctx, skewKey{}, skew)
}

// Clock returns the machine's clock, for times that other machines will compare with their own.
func Clock(ctx context.Context) func() time.Time {
	skew, _ := ctx.Value(skewKey{}).(time.Duration)
	return func() time.Time { return time.Now().Add(skew) }
}

// Fill fills p with random bytes.
func Fill(ctx context.Context, p []byte) {
	if source, ok := ctx.Value(sourceKey{}).(Source); ok {
		source.Fill(p)
		return
	}
	_, _ = rand.Read(p) // It never fails.
}

// Below returns a number from zero up to, but not including, n, which must be above zero.
func Below[N ~int | ~int64 | ~uint64](ctx context.Context, n N) N {
	var word [8]byte
	Fill(ctx, word[:])
	return N(binary.LittleEndian.Uint64(word[:]) % uint64(n))
}

// UUID returns a random UUID, of version 4.
func UUID(ctx context.Context) uuid.UUID {
	var id uuid.UUID
	Fill(ctx, id[:])
	id[6] = id[6]&0x0f | 0x40
	id[8] = id[8]&0x3f | 0x80
	return id
}

// Shuffle puts a slice in a random order.
func Shuffle[T any](ctx context.Context, items []T) {
	for i := len(items) - 1; i > 0; i-- {
		j := Below(ctx, i+1)
		items[i], items[j] = items[j], items[i]
	}
}

// Yield marks a point at which a goroutine has just started or woken, and so may be
// racing with another. The name tells it from the others. Without a Source it does
// nothing. Do not call it while holding a mutex.
func Yield(ctx context.Context, name string) {
	if source, ok := ctx.Value(sourceKey{}).(Source); ok {
		source.Yield(name)
	}
}

package ingest

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
)

// releasePause keeps a stream of tiny commits from starting a segment each.
const releasePause = 200 * time.Millisecond

// releaseSegments trims the journal whenever a table has moved on.
func (e *Engine) releaseSegments(ctx context.Context) {
	for _, f := range e.feeds {
		<-f.tried // A table needs the old segments to tell whether the journal was copied.
	}
	for {
		select {
		case <-e.release:
		case <-ctx.Done():
		}
		chance.Yield(ctx, "release")
		if ctx.Err() != nil {
			return
		}
		e.release.clear()
		if err := e.releaseDone(); err != nil {
			e.options.Logger.Debug("The journal could not be trimmed yet", zap.Error(err))
			e.release.raise()
		}
		e.forgetPastRefusal()
		_, done := e.slowest()
		e.resends.RenewUpTo(done)
		select {
		case <-time.After(releasePause):
		case <-ctx.Done():
		}
	}
}

func (e *Engine) releaseDone() error {
	if slices.ContainsFunc(e.feeds, func(f *feed) bool { return errors.Is(f.health.err(), ErrJournalCopied) }) {
		return nil
	}
	_, done := e.slowest()
	if !e.journal.WouldRelease(done) {
		return nil
	}
	// The digests are saved first, since the entries that carry them are about to go.
	// But on a full disk only the release makes room, so it happens even if they cannot be.
	return errors.Join(e.resends.Save(context.WithoutCancel(e.running)), e.journal.Release(done))
}

// slowest returns the feed that is furthest behind, and the number up to which it is done.
func (e *Engine) slowest() (slowest *feed, done uint64) {
	done = math.MaxUint64
	for _, f := range e.feeds {
		if its := f.progress().done; its < done {
			slowest, done = f, its
		}
	}
	return slowest, done
}

// makeRoom hurries the table that keeps the oldest segment alive.
func (e *Engine) makeRoom() {
	slowest, _ := e.slowest()
	slowest.hurry()
	e.release.raise()
}

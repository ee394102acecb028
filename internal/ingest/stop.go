package ingest

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
)

// At a stop, a table is left to its journal when it has made no headway for failingLimit
// and is failing, or for stalledLimit in any case.
const (
	failingLimit = 3 * time.Second
	stalledLimit = 15 * time.Second
	// abortLimit is the wait for a goroutine that is stuck in a system call.
	abortLimit = 5 * time.Second
)

// Stop commits what waits, as far as the store allows, and closes the journal.
func (e *Engine) Stop(ctx context.Context) error {
	e.losePatience()
	var draining sync.WaitGroup
	for _, f := range e.feeds {
		draining.Go(func() { f.drain(ctx) })
	}
	drained := make(chan struct{})
	go func() {
		draining.Wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-ctx.Done():
	}
	chance.Yield(ctx, "stop")
	return e.Abort()
}

// Abort stops at once. What waits stays in the journal.
func (e *Engine) Abort() error {
	e.abort()
	defer e.dropWhatIsLeft()
	closed := make(chan error, 1)
	go func() { closed <- e.close() }()
	select {
	case err := <-closed:
		return err
	case <-time.After(abortLimit):
		e.options.Logger.Warn("Stopping without waiting for a disk that does not answer; " + e.fateOfWhatIsLeft())
		return nil
	}
}

func (e *Engine) fateOfWhatIsLeft() string {
	switch {
	case !e.options.AwaitCommit:
		return "the journal keeps its records for the next start"
	case e.options.Drop:
		return "the waiting records are dropped"
	}
	return "the waiting records were not acknowledged, so their senders still have them"
}

func (e *Engine) close() error {
	e.goroutines.Wait()
	if err := e.releaseDone(); err != nil {
		e.options.Logger.Warn("The journal could not be trimmed", zap.Error(err))
	}
	return errors.Join(e.journal.Close(), e.resends.Close())
}

// drain waits for the last commit while the table makes headway.
func (f *feed) drain(ctx context.Context) {
	chance.Yield(ctx, "drain "+f.Name)
	f.update(func(s *state) { s.headway.mostSteps = 0 }) // Work that an earlier outage undid counts once more.
	newest := f.hurry()
	chance.Yield(ctx, "drain "+f.Name)
	headway, since := f.progress().headway, time.Now()
	for {
		pause, cancel := context.WithTimeout(ctx, failingLimit/4)
		err := f.await(pause, newest)
		ended := pause.Err() == nil || ctx.Err() != nil
		cancel()
		if err == nil {
			return
		}
		now := f.progress()
		if now.headway != headway {
			headway, since = now.headway, time.Now()
		}
		idle := time.Since(since)
		if ended || idle > stalledLimit || idle > failingLimit && f.health.err() != nil {
			f.health.logger.Warn("Stopping with records that are not committed; "+f.engine.fateOfWhatIsLeft(),
				zap.Int64("records", now.waiting.records), zap.Error(err))
			return
		}
	}
}

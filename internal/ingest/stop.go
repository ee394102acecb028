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
	close(e.stopping)
	var draining sync.WaitGroup
	for _, t := range e.tables {
		draining.Go(func() { t.drain(ctx) })
	}
	select {
	case <-inBackground(func() error { draining.Wait(); return nil }):
	case <-ctx.Done():
	}
	chance.Yield(ctx, "stop")
	return e.Abort()
}

// Abort stops at once. What waits stays in the journal.
func (e *Engine) Abort() error {
	e.cancel()
	select {
	case err := <-inBackground(e.close):
		return err
	case <-time.After(abortLimit):
		e.options.Logger.Warn("Stopping without waiting for a disk that does not answer; the journal keeps what was accepted")
		return nil
	}
}

func (e *Engine) close() error {
	e.workers.Wait()
	if err := e.releaseDone(e.background); err != nil {
		e.options.Logger.Warn("The journal could not be trimmed", zap.Error(err))
	}
	return errors.Join(e.journal.Close(), e.recent.close())
}

// inBackground starts work that may never end, and gives its result if it does.
func inBackground(work func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- work() }()
	return result
}

// drain waits for the last commit while the table makes headway.
func (t *table) drain(ctx context.Context) {
	chance.Yield(ctx, "drain "+t.Name)
	t.forgetFurthest()
	newest := t.hurry()
	chance.Yield(ctx, "drain "+t.Name)
	last, since := t.progress(), time.Now()
	for {
		pause, cancel := context.WithTimeout(ctx, failingLimit/4)
		err := t.await(pause, newest)
		ended := pause.Err() == nil || ctx.Err() != nil
		cancel()
		if err == nil {
			return
		}
		now := t.progress()
		if now.beats != last.beats {
			last, since = now, time.Now()
		}
		if idle := time.Since(since); ended || idle > stalledLimit || now.failing && idle > failingLimit {
			t.logger.Warn("Stopping with records that are not committed; a journal on disk keeps them for the next start",
				zap.Int64("records", t.status().Waiting.Records), zap.Error(err))
			return
		}
	}
}

// step counts a piece of work. It is headway only if the table has not come this far since its last
// commit: one that keeps starting over does the same work again and again. The caller holds t.mu.
func (t *table) step() {
	t.steps++
	if t.steps > t.furthest {
		t.furthest = t.steps
		t.beats++
	}
}

func (t *table) forgetFurthest() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.furthest = 0
}

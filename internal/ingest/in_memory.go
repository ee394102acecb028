package ingest

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

// InMemory returns the options of a journal that lasts only as long as the process.
// It serves AwaitCommit, where nothing is acknowledged from it, and bounds what waits.
func InMemory() journal.Options {
	return journal.Options{FS: vfs.NewMemory(), Dir: string(filepath.Separator) + "journal", MaxSize: 128 << 20}
}

// freeMemory trims a large journal in memory at once, for the requests that get in when a sender is answered.
// Otherwise they would find it full of committed entries, and a refusal loses a request that no sender keeps.
func (e *Engine) freeMemory() {
	if e.journal.Size() > e.options.Journal.MaxSize/4 {
		_, done := e.slowest()
		_ = e.journal.Release(done) // Memory does not fail.
	}
}

// reworded is an error in other words.
type reworded struct {
	text  string
	cause error
}

func (r reworded) Error() string { return r.text }
func (r reworded) Unwrap() error { return r.cause }

// explain puts the errors of a journal in memory in the user's terms. To the user, ack: commit has no journal.
func (e *Engine) explain(err error) error {
	if err == nil || !e.options.AwaitCommit {
		return err
	}
	mib := e.options.Journal.MaxSize >> 20
	switch {
	case errors.Is(err, journal.ErrFull):
		return reworded{fmt.Sprintf("%d MiB of requests are waiting for a commit, and no more fit in memory; "+
			"check that the store is up, and fast enough", mib), err}
	case errors.Is(err, journal.ErrTooLarge):
		return reworded{fmt.Sprintf("the request is larger than the %d MiB that may wait for a commit; "+
			"send smaller batches", mib), err}
	case errors.Is(err, journal.ErrClosed):
		return reworded{"the exporter has stopped", err}
	case errors.Is(err, journal.ErrUndecided):
		return reworded{ErrUndecided.Error() + ": the sender's time ran out", err}
	case errors.Is(err, journal.ErrStalled):
		return reworded{"the collector is too busy to take the request in time; send it again later", err}
	}
	return err
}

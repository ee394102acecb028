package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"

	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// An entry that cannot be decoded or converted must not stop its table. It is written to
// the lake as it came, and the table goes on without it. If some of its rows were already
// made, the table first starts over from its last commit, so that none of them lands.

var (
	// ErrSetAside means that a table could not take the request, and kept it in a file.
	ErrSetAside = errors.New("the request could not be converted, and was set aside")

	errSpoiled = errors.New("a faulty request has spoiled the rows in memory")
)

// panicError is a panic that was caught.
type panicError struct {
	value any
	stack string
}

func (e *panicError) Error() string { return fmt.Sprintf("a bug in Lakehouse: %v", e.value) }

// catchPanic runs work, and returns its panic as a *panicError.
func catchPanic(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &panicError{value, string(debug.Stack())}
		}
	}()
	return work()
}

// spoil notes that the rows in memory are of no use, because of one of the entries from first to last.
// The caller holds t.mu.
func (t *table) spoil(first, last uint64, cause error) {
	if first == last {
		t.faulty[first] = cause
	} else {
		t.singlyUntil = last // That will show which one it is.
	}
	t.spoiled, t.live = true, false
	t.rows = t.newConverter()
	t.beats++
}

// spoilIfBegun covers an entry that was converted in part while its request was in hand, and then cannot be decoded.
func (t *table) spoilIfBegun(number uint64, cause error) (begun bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.skip > 0 {
		t.spoil(number, number, cause)
	}
	return t.skip > 0
}

// rememberedSetAside is how many entries' numbers are kept for the senders that may be waiting.
const rememberedSetAside = 4096

// setAside writes an entry's payload to a file, with a note beside it. The same entry
// always gets the same name, so doing it again after a crash adds nothing.
func (s *session) setAside(ctx context.Context, entry *heldEntry, payload []byte, cause error) error {
	head, to := entry.head, s.engine.options.SetAside
	name := fmt.Sprintf("%s/%s-%s.%s", s.Name, head.Time.Format("20060102T150405Z"), head.ID, head.Signal)
	details := map[string]any{
		"cause": cause.Error(), "accepted": head.Time, "records": head.Records, "headers": head.Headers,
		"project": head.Stream.Project, "source": head.Stream.Source,
	}
	if caught, ok := errors.AsType[*panicError](cause); ok {
		details["stack"] = caught.stack
	}
	note, err := json.MarshalIndent(details, "", "  ")
	if err != nil {
		return err
	}
	err = s.retry(ctx, func() error {
		return errors.Join(to.Put(ctx, name+".pb", store.Bytes(payload)), to.Put(ctx, name+".json", store.Bytes(note)))
	})
	if err != nil {
		return err
	}
	s.countSetAside(entry, to.URL(name+".pb"), cause)
	return nil
}

func (t *table) countSetAside(entry *heldEntry, file string, cause error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n := len(t.wereSetAside); n > 0 && t.wereSetAside[n-1] >= entry.number {
		return // The table has started over, and met it again.
	}
	t.wereSetAside = append(t.wereSetAside[max(0, len(t.wereSetAside)-rememberedSetAside):], entry.number)
	t.report.SetAside.Files++
	t.report.SetAside.Records += int64(entry.head.Records)
	t.report.LastSetAside = file + ": " + cause.Error()
	t.logger.Error("A request could not be converted, and was set aside; the table goes on without it",
		zap.String("file", file), zap.Int("records", entry.head.Records), zap.String("cause", cause.Error()))
}

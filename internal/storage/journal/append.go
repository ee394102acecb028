package journal

import (
	"context"
	"errors"
	"hash/crc32"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

var (
	// ErrFull means that the entry does not fit until earlier ones are released.
	ErrFull = errors.New("the journal is full")
	// ErrTooLarge means that the entry could never fit.
	ErrTooLarge = errors.New("the request is larger than the journal")
	// ErrClosed is returned by appends after Close.
	ErrClosed = errors.New("the journal is closed")
	// ErrStalled means that the entry was not written, because earlier writes have not finished.
	ErrStalled = errors.New("the journal's disk does not answer")
	// ErrWithdrawn means that the entry was not written, because its caller's time ran out first.
	ErrWithdrawn = errors.New("the sender's time ran out before the request was written")
	// ErrUndecided means that the caller's time ran out during the write, which may still succeed.
	ErrUndecided = errors.New("the journal's disk has not finished writing the request")
)

// stallLimit is how long one write may take before new entries are refused, and
// so no longer pile up in memory behind it.
const stallLimit = 10 * time.Second

// cancelGrace is how long an append goes on, from its start, although it has been cancelled. The Kafka receiver cancels
// when it gives up a partition, but still heeds the answer. An error for a request that is then stored would double it.
const cancelGrace = 2 * time.Second

// Result tells how an append ended.
type Result struct {
	Number uint64
	Err    error
	// Late means that Append has already returned ErrUndecided, so its caller has gone.
	Late bool
}

// pending is an append that is under way.
type pending struct {
	parts  [][]byte
	size   int64
	sum    uint32 // of the parts
	report func(Result)

	// Of its caller and the goroutine that writes it, the first to claim it decides whether it is late.
	claimed  atomic.Bool
	result   Result
	reported chan struct{}
}

// Append makes the concatenated parts a durable entry. Concurrent appends share one sync.
//
// It calls report exactly once. The calls for durable entries are made one at a time, in order
// of number, and hold up later appends. The call comes before Append returns, unless that returns
// ErrUndecided; then the parts must not be changed until it has come.
func (j *Journal) Append(ctx context.Context, report func(Result), parts ...[]byte) error {
	p := &pending{parts: parts, size: frameSize, report: report, reported: make(chan struct{})}
	for _, part := range parts {
		p.size += int64(len(part))
		p.sum = crc32.Update(p.sum, castagnoli, part)
	}
	if err := j.enqueue(ctx, p); err != nil {
		report(Result{Err: err})
		return err
	}
	began := time.Now()
	if p.await(ctx, began) {
		return p.result.Err
	}
	if !j.options.KeepLate && j.withdraw(p) {
		err := ErrWithdrawn
		if time.Since(began) > stallLimit/2 {
			err = ErrStalled
		}
		report(Result{Err: err})
		return err
	}
	if !p.claimed.Swap(true) {
		return ErrUndecided
	}
	<-p.reported
	return p.result.Err
}

// await reports whether the append has ended before its caller's time ran out.
func (p *pending) await(ctx context.Context, began time.Time) bool {
	select {
	case <-p.reported:
		return true
	case <-ctx.Done():
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return false
	}
	select {
	case <-p.reported:
		return true
	case <-time.After(time.Until(began.Add(cancelGrace))):
		return false
	}
}

// enqueue adds an entry to the queue, and starts a goroutine to write it if none is running.
func (j *Journal) enqueue(ctx context.Context, p *pending) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.refusal(p.size); err != nil {
		return err
	}
	j.size += p.size
	j.queue = append(j.queue, p)
	j.gathering.notice(len(j.queue))
	if !j.flushing {
		j.flushing = true
		j.flushBegan = time.Now()
		// A goroutine does the writing: a caller stuck in a system call could not return when its time runs out.
		j.flusher.Go(func() {
			chance.Yield(ctx, j.options.Dir)
			for j.flush() {
			}
		})
	}
	return nil
}

// refusal returns why an entry, with its frame, cannot be queued now. The caller holds the lock.
func (j *Journal) refusal(size int64) error {
	switch {
	case j.closed:
		return ErrClosed
	case size+2*headerSize > j.options.MaxSize || size > math.MaxInt32:
		return ErrTooLarge
	case j.size+size > j.options.MaxSize:
		return ErrFull
	case j.flushing && time.Since(j.flushBegan) > stallLimit:
		return ErrStalled
	}
	return nil
}

// HasRoom reports whether Append would now take an entry of a size, and try to write it.
func (j *Journal) HasRoom(size int64) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.refusal(frameSize+size) == nil
}

// WritingFor returns how long the write under way has taken, or zero if there is none.
func (j *Journal) WritingFor() time.Duration {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.flushing {
		return 0
	}
	return time.Since(j.flushBegan)
}

// withdraw takes an entry out of the queue, and reports whether it was still there.
func (j *Journal) withdraw(p *pending) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	at := slices.Index(j.queue, p)
	if at < 0 {
		return false
	}
	j.queue = slices.Delete(j.queue, at, at+1)
	j.size -= p.size
	return true
}

// flush writes and syncs all that is queued, and reports whether more has been queued since.
func (j *Journal) flush() (more bool) {
	j.gather()
	for _, p := range j.writeQueue() {
		p.result.Late = p.claimed.Swap(true)
		p.report(p.result)
		close(p.reported)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.flushing = len(j.queue) > 0
	j.flushBegan = time.Now()
	return j.flushing
}

// writeQueue empties the queue, and returns its appends with their results.
func (j *Journal) writeQueue() []*pending {
	j.writing <- struct{}{}
	defer func() { <-j.writing }()
	batch, began := j.takeQueue(), time.Now()
	var err error
	if len(batch) > 0 {
		err = j.write(batch)
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	j.gathering.learn(len(batch)+len(j.queue), time.Since(began))
	active := j.active()
	for _, p := range batch {
		if err == nil {
			j.last = p.result.Number
			active.last = j.last
			active.size += p.size
		} else {
			p.result = Result{Err: err}
			j.size -= p.size
		}
	}
	return batch
}

func (j *Journal) takeQueue() []*pending {
	j.mu.Lock()
	defer j.mu.Unlock()
	batch := j.queue
	j.queue = nil
	return batch
}

func (j *Journal) needsNewSegment() bool {
	filled := j.active().size - headerSize
	return j.file == nil || filled >= min(maxSegmentSize, j.options.MaxSize/16) ||
		filled > 0 && time.Since(j.begun) >= maxSegmentAge
}

func (j *Journal) write(batch []*pending) error {
	if j.needsNewSegment() {
		if err := j.rotate(); err != nil {
			return err
		}
	}
	active := j.active()
	if active.size == headerSize {
		j.begun = time.Now()
	}
	var frame [frameSize]byte
	for _, p := range batch {
		p.result.Number = j.next
		j.next++
		j.cached += p.size
		encodeFrame(&frame, active.first, p.result.Number, uint32(p.size-frameSize), p.sum)
		_, _ = j.buffer.Write(frame[:]) // Flush reports the error.
		for _, part := range p.parts {
			_, _ = j.buffer.Write(part)
		}
	}
	err := j.buffer.Flush()
	if err == nil {
		err = j.file.Sync()
	}
	if err != nil {
		// After a failed sync the file's state is unknown, so it takes no more entries.
		j.closeFile()
		_ = j.options.FS.Truncate(j.path(active), active.size)
	} else if j.cached >= uncacheAt {
		vfs.Uncache(j.file) // Only a table that falls behind reads it.
		j.cached = 0
	}
	return err
}

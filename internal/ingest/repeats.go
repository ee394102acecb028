package ingest

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/otel-lakehouse/lakehouse/internal/ingest/resends"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// A resend that reaches the same collector never enters the journal: see package resends. One that reaches another
// collector is a repeat, and only the table can tell. It refuses the commit and names the repeats. Their rows are mixed
// with the others by then, so the worker drops them all, and reads the other entries from the journal again.

// maxEntries is the most that one commit covers, so that their digests keep its log entry under two megabytes.
const maxEntries = 100_000

// named is an entry that has a digest, and has given rows.
type named struct {
	table.Request
	number  uint64
	records int
}

// name notes an entry whose rows are in a batch.
func (b *batch) name(e entry) {
	if e.head.Digest == (resends.Digest{}) {
		return
	}
	known := table.Request{Digest: e.head.Digest, Accepted: e.head.Time}
	if message := e.head.Message; message.Exists() {
		known.Partition, known.Offset = xxh3.HashString(message.Partition), message.Offset
	}
	b.named = append(b.named, named{known, e.number, e.head.Records})
}

// stepOf returns the step that commits a task's batch. Only the worker touches a batch that is ready for that.
func (w *worker) stepOf(t task) table.Step {
	step := table.Step{Writer: w.writer, From: w.position, To: int64(t.upTo)}
	step.Window = w.engine.options.Deduplicate.Window
	if step.Window == 0 { // Entries may have digests from before deduplicate was turned off.
		return step
	}
	slices.SortFunc(t.batch.named, func(a, b named) int { return cmp.Compare(a.number, b.number) })
	for _, n := range t.batch.named {
		n.Digest = w.digestInTable(n.Digest)
		step.Requests = append(step.Requests, n.Request)
	}
	return step
}

// digestInTable keeps writers apart that take different records of a request, so that neither loses its own.
func (t *Table) digestInTable(ofRequest resends.Digest) resends.Digest {
	if t.Where == "" {
		return ofRequest
	}
	return xxh3.Hash128(append(ofRequest[:], t.Where...)).Bytes()
}

// leaveOut has the task's batch made again, without the repeats.
func (w *worker) leaveOut(t task, found *table.RepeatError) {
	_, done := w.engine.slowest()
	w.engine.repeats.forgetUpTo(done)
	var numbers []uint64
	for _, place := range found.Places {
		n := t.batch.named[place]
		numbers = append(numbers, n.number)
		if w.engine.repeats.isNew(n.number) {
			w.engine.duplicates.Add(int64(n.records))
		}
	}
	w.health.works()
	w.closeReader()
	w.held = nil
	w.update(func(s *state) { s.redoWithout(numbers) })
}

// countedRepeats keeps an entry that several tables leave out from being counted by each.
type countedRepeats struct {
	mu      sync.Mutex
	numbers map[uint64]bool
}

func (c *countedRepeats) isNew(number uint64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.numbers == nil {
		c.numbers = map[uint64]bool{}
	}
	isNew := !c.numbers[number]
	c.numbers[number] = true
	return isNew
}

func (c *countedRepeats) forgetUpTo(done uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.numbers, func(number uint64, _ bool) bool { return number <= done })
}

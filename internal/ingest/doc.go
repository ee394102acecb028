// Package ingest moves requests through the journal into tables, exactly once.
//
// A request takes these steps:
//
//  1. Accept checks it, admits it if there is room (admit.go, places.go), and encodes it. Requests do this
//     concurrently, each on its sender's goroutine.
//  2. The journal gives it a number and syncs it. One sync serves all the requests that are waiting.
//  3. It is offered to each table's feed, serially and in order of number. If the table is keeping up, the
//     entry joins its open batch. Otherwise only its size is noted.
//  4. The sender converts it to rows for those batches. Senders do this concurrently, each into a converter of
//     its own, and leave to the worker what takes too long or does not fit. Now the sender is answered.
//  5. Each table has a worker, and the workers run concurrently. One reads the journal while its table is
//     behind, so an outage costs disk and not memory. It converts, and encodes Parquet, on several cores.
//  6. When a condition is met, the worker closes the batch, waits until all of it is converted, and commits it.
//     So commits are serial, cover whole entries, and record the last one's number under the journal's id.
//  7. Once every table is past a segment of the journal, one goroutine deletes it.
//
// When a commit cannot go ahead, the worker drops all that is in memory, asks the table how far it
// has got, and reads the journal from there. That one path serves crashes, lost answers and bugs alike.
//
// What a table does next is decided by its state (state.go), which does no I/O. The feed (feed.go) holds
// that state and its batches under one lock, and the worker (worker.go) carries the decisions out.
//
// The other files, by their subject:
//
//	start and stop     engine.go, options.go, stop.go
//	taking a request   accept.go, payloads.go, refusals.go, untaken.go; in_memory.go and drop.go for those modes
//	making a commit    batch.go, convert.go, catch_up.go, committer.go; repeats.go and set_aside.go leave entries out
//	changed settings   roster.go, former.go, removed.go, unlisted.go, review.go, streak.go
//	the journal        entry.go, release.go
//	telling of it      health.go, headway.go, status.go
package ingest

// Package digests lets a Delta table recognise a request that it already has, whichever writer committed it.
//
// Each commit names its requests, in a run. A writer reads every entry of the log before it commits, so it can search
// the runs of the others, and leave a repeat out. A commit succeeds only directly after the version that was searched.
// So of two writers that hold one request, the second always sees the first.
//
// The log is slow to read far back, and is cleaned up. So before each checkpoint the latest runs are saved in files
// beside the log, whose names tell when their requests were accepted. A txn action then says from which version on
// the runs are only in the log. A search thus needs the log from that version, and the files of its own period.
//
// Two requests are compared by the times at which they were accepted. No other time plays a part, so it does not matter
// when a writer commits, and a clock that is wrong only shifts the window.
// A broker's message is also looked for at the times at which its offset was accepted, up to a week apart.
package digests

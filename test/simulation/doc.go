// Package simulation holds the seeded test of the promise. Collectors, imports, erasures, promotions
// and the background jobs run, in fake time, against a store and disks that fail, hang, lose answers
// and forget unsynced data. Then every table is compared with a model, and every error that
// was seen must have an injected fault as its cause.
//
// A seed replays a run exactly. Before each store or disk operation, and at each chance.Yield,
// a goroutine sleeps for a time that follows from the seed, the operation and the clock. Fake time
// moves only when all goroutines are blocked, so they wake one at a time, in an order that the
// seed decides. Faults, ids and jitter are drawn only after such a sleep.
//
// To see every operation of a failing seed:
//
//	go test -C test ./simulation -run TestSchedules -seed 1234 -schedules 1 -operations
package simulation

// Package simulation holds the seeded test of the promise: several collectors and
// the background jobs run, in fake time, against a store and disks that fail, hang,
// lose answers and forget unsynced data; then every table is compared with a model.
//
// A seed fixes the set-up and the stream of faults. Go's scheduler decides which
// operation meets which fault, so a failing seed may need a few runs to fail again.
package simulation

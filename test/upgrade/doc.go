// Package upgrade holds today's programs to the two promises, beside the built programs of an earlier release.
// What that release stored must open whole, and what was written against it must keep working.
//
// The tests are skipped except under `make upgrade`, which builds the release.
package upgrade

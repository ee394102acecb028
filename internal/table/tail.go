package table

import (
	"context"
	"errors"
	"time"
)

// Tail tells of the files that are appended to a table, each once. A file that only takes over the rows of
// others is not appended. A new Tail stands before the first commit, so the table need not exist yet.
// It is for one goroutine.
type Tail interface {
	// Skip returns the table as it is now, or ErrEmpty, and moves past all of that.
	Skip(ctx context.Context) (*Snapshot, error)
	// Next returns a snapshot of only the next appended files, or nil if it found none. Finding none
	// usually takes one request. After an error other than ErrMissed, the next call loses nothing.
	Next(ctx context.Context) (*Snapshot, error)
}

// ErrMissed means that a Tail could not read some commits, and goes on after them.
var ErrMissed = errors.New("the log was cleaned up before some commits were read")

// LookAroundEvery is how often a Tail spends further requests on the changes that its quick look cannot see.
const LookAroundEvery = time.Minute

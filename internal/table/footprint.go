package table

import (
	"time"
)

// Footprint tells what the bytes in a table's folder are, besides those of its live files.
type Footprint struct {
	// Waiting is the files that a vacuum will delete. The last of them is due at WaitingUntil.
	Waiting      int64
	WaitingUntil time.Time
	Log, Mirror  int64
	// Other is what no vacuum deletes, such as deletion vectors that are in use and a user's own files.
	Other int64
}

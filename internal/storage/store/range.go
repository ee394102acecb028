package store

import (
	"errors"
	"strings"
)

// Range picks objects by their keys, at any depth.
type Range struct {
	// Prefix begins each key. It need not be a folder.
	Prefix string
	// After, if set, leaves out the keys up to Prefix + After. It may hold only letters and digits.
	After string
	// Limit, if above zero, leaves out all but the first so many. Use it only where the range has
	// no sub-folders: some stores, such as SeaweedFS, list "a/1" before "a-b".
	Limit int
}

// ErrNoRange means that a store cannot list a range without listing all that lies around it.
// Azure cannot begin after a key. S3 Express lists only whole folders, and in no order.
var ErrNoRange = errors.New("the store cannot list this range of keys")

// Holds reports whether a key lies in the range, whatever its Limit.
func (r Range) Holds(key string) bool {
	return strings.HasPrefix(key, r.Prefix) && (r.After == "" || key > r.Prefix+r.After)
}

// IsFull reports whether a listing has reached the Limit.
func (r Range) IsFull(objects []Object) bool { return r.Limit > 0 && len(objects) >= r.Limit }

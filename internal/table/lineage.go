package table

import (
	"cmp"

	"github.com/zeebo/xxh3"
)

// LineageOf returns a number that stands for the rows of some files, without reading them. It is a sum of hashes of
// the keys under which the rows were first written, and of their deletion vectors. A merge passes the sum on to its
// output, and so leaves it as it is. It changes whenever rows come or go, even if their count does not.
// An Update changes only cells, and keeps it: such rows need not be archived again.
func LineageOf(files ...File) (sum uint64) {
	for _, f := range files {
		sum += cmp.Or(f.InputsLineage, xxh3.HashString(f.Key))
		if f.Deletions != nil {
			sum += xxh3.HashString(f.Key + f.Deletions.ID())
		}
	}
	return sum
}

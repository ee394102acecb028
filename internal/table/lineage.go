package table

import (
	"cmp"

	"github.com/zeebo/xxh3"
)

// LineageOf returns a number that stands for the rows of some files, without reading them. It is a sum of hashes of
// the keys under which the rows were first written, and of their deletion vectors. A merge passes the sum on to its
// output, and so leaves it as it is. It changes whenever the set of rows does, even if their count does not.
func LineageOf(files ...File) (sum uint64) {
	for _, f := range files {
		sum += cmp.Or(f.InputsLineage, xxh3.HashString(f.Key))
		if f.Deletions != nil {
			sum += xxh3.HashString(f.Key + f.Deletions.ID())
		}
	}
	return sum
}

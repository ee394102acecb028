package archive

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

// totals are what the summaries add up.
type totals struct {
	Count, Bytes, Errors int64
	First, Last          int64 // event times
	Values               int64 // how many went into the next three
	Sum, Min, Max        float64
}

func (t *totals) add(other *totals) {
	if t.Count == 0 {
		*t = *other
		return
	}
	t.Count, t.Bytes, t.Errors = t.Count+other.Count, t.Bytes+other.Bytes, t.Errors+other.Errors
	t.First, t.Last = min(t.First, other.First), max(t.Last, other.Last)
	if t.Values == 0 {
		t.Min, t.Max = other.Min, other.Max
	} else if other.Values > 0 {
		t.Min, t.Max = min(t.Min, other.Min), max(t.Max, other.Max)
	}
	t.Values, t.Sum = t.Values+other.Values, t.Sum+other.Sum
}

// tally adds up totals by key. Past its budget it spills sorted runs to temporary files.
type tally struct {
	budget int
	groups map[string]*totals
	size   int
	runs   []*vfs.Temporary
	err    error
}

type group struct {
	Key    string
	Totals totals
}

func newTally(budget int) *tally { return &tally{budget: budget, groups: map[string]*totals{}} }

func (t *tally) add(k key, more *totals) {
	if sum := t.groups[string(k.bytes)]; sum != nil {
		sum.add(more)
		return
	}
	const overhead = 140
	t.groups[string(k.bytes)] = new(*more)
	t.size += len(k.bytes) + overhead
	if t.size > t.budget {
		t.err = errors.Join(t.err, t.spill())
	}
}

func (t *tally) spill() error {
	defer func() { clear(t.groups); t.size = 0 }()
	file, err := vfs.NewTemporary("summary")
	if err != nil {
		return err
	}
	t.runs = append(t.runs, file)
	w := bufio.NewWriter(file)
	encoder := gob.NewEncoder(w)
	for _, k := range slices.Sorted(maps.Keys(t.groups)) {
		if err := encoder.Encode(group{k, *t.groups[k]}); err != nil {
			return err
		}
	}
	return w.Flush()
}

// each visits the groups in order of key.
func (t *tally) each(visit func(group) error) error {
	if t.err != nil {
		return t.err
	}
	keys := slices.Sorted(maps.Keys(t.groups))
	sources := []func() (group, error){func() (next group, _ error) {
		if len(keys) == 0 {
			return next, io.EOF
		}
		next, keys = group{keys[0], *t.groups[keys[0]]}, keys[1:]
		return next, nil
	}}
	for _, file := range t.runs {
		decoder := gob.NewDecoder(bufio.NewReader(io.NewSectionReader(file, 0, 1<<62)))
		sources = append(sources, func() (next group, err error) {
			err = decoder.Decode(&next)
			return next, err
		})
	}
	return mergeRuns(sources, visit)
}

func mergeRuns(sources []func() (group, error), visit func(group) error) error {
	type head struct {
		group
		source int
	}
	var heads []head // the least key last
	advance := func(source int) error {
		next, err := sources[source]()
		if err == nil {
			descending := func(h head, key string) int { return strings.Compare(key, h.Key) }
			at, _ := slices.BinarySearchFunc(heads, next.Key, descending)
			heads = slices.Insert(heads, at, head{next, source})
		} else if !errors.Is(err, io.EOF) {
			return err
		}
		return nil
	}
	for source := range sources {
		if err := advance(source); err != nil {
			return err
		}
	}
	for len(heads) > 0 {
		sum := group{Key: heads[len(heads)-1].Key}
		for len(heads) > 0 && heads[len(heads)-1].Key == sum.Key {
			least := heads[len(heads)-1]
			heads = heads[:len(heads)-1]
			sum.Totals.add(&least.Totals)
			if err := advance(least.source); err != nil {
				return err
			}
		}
		if err := visit(sum); err != nil {
			return err
		}
	}
	return nil
}

func (t *tally) close() {
	for _, file := range t.runs {
		file.Discard()
	}
	t.groups, t.runs = nil, nil
}

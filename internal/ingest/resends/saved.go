package resends

import (
	"context"
	"encoding/binary"
	"path/filepath"

	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
)

// A request can be recognised from its journal entry. Before that entry is released, its digest
// moves to a small journal of its own, in the folder "recent". Each entry there is a run:
//
//	(digest [16] | ingest time, Unix µs, little-endian i64)... | version u8
//
// In version 2 a digest is XXH3-128. Version 1 has SHA-256, cut short, and no version byte.
const (
	sightingSize   = 24
	digestsVersion = 2
)

// savedDigests is that journal. It is for one goroutine at a time.
type savedDigests struct {
	journal *journal.Journal
	runs    []savedRun
}

type savedRun struct {
	number uint64
	newest int64 // its latest ingest time, in Unix µs
}

func openSavedDigests(
	ctx context.Context, beside journal.Options, found func(seen sighting, isV1 bool),
) (_ *savedDigests, err error) {
	s := &savedDigests{}
	s.journal, err = journal.Open(ctx, journal.Options{
		FS: beside.FS, Dir: filepath.Join(beside.Dir, "recent"), MaxSize: 8 * maxRemembered * sightingSize,
		Found: func(number uint64, data []byte) {
			run, isV1 := savedRun{number: number}, len(data)%sightingSize == 0
			for ; len(data) >= sightingSize; data = data[sightingSize:] {
				seen := sighting{Digest(data), int64(binary.LittleEndian.Uint64(data[len(Digest{}):]))}
				run.newest = max(run.newest, seen.micros)
				found(seen, isV1)
			}
			s.runs = append(s.runs, run)
		},
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *savedDigests) add(ctx context.Context, sightings []sighting) error {
	if len(sightings) == 0 {
		return nil
	}
	var run savedRun
	data := make([]byte, 0, len(sightings)*sightingSize+1)
	for _, seen := range sightings {
		data = binary.LittleEndian.AppendUint64(append(data, seen.digest[:]...), uint64(seen.micros))
		run.newest = max(run.newest, seen.micros)
	}
	return s.journal.Append(ctx, func(result journal.Result) {
		if result.Err == nil {
			run.number = result.Number
			s.runs = append(s.runs, run)
		}
	}, append(data, digestsVersion))
}

// dropBefore deletes the runs that have nothing from a time on.
func (s *savedDigests) dropBefore(micros int64) {
	var expired uint64
	for len(s.runs) > 0 && s.runs[0].newest < micros {
		expired, s.runs = s.runs[0].number, s.runs[1:]
	}
	if expired > 0 {
		_ = s.journal.Release(expired) // The next release covers these too.
	}
}

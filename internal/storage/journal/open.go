package journal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

// maxJump makes it all but impossible for two copies to pick the same numbers,
// and leaves room in a long for a hundred million starts.
const maxJump = 1 << 36

// unknownLast stands for a segment's last number when no header after it gives that.
const unknownLast = math.MaxUint64

// Open takes ownership of a journal's folder, making it if need be, and checks
// every entry.
func Open(ctx context.Context, options Options) (_ *Journal, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("journal %s: %w", options.Dir, err)
		}
	}()
	if err := vfs.MkdirAll(options.FS, options.Dir); err != nil {
		return nil, err
	}
	j := &Journal{options: options, writing: make(chan struct{}, 1), buffer: bufio.NewWriterSize(nil, bufferSize)}
	j.lock, err = options.FS.Lock(filepath.Join(options.Dir, "lock"))
	if errors.Is(err, vfs.ErrLocked) {
		return nil, errors.New("in use by another collector; give each its own journal.directory")
	}
	if err != nil {
		return nil, err
	}
	if err := j.recover(ctx); err != nil {
		return nil, errors.Join(err, j.lock.Close())
	}
	j.next += chance.Below(ctx, uint64(maxJump))
	j.opened = j.next + 1
	// On a full disk an existing journal still opens: draining it frees the space.
	if err := j.rotate(); err != nil && len(j.segments) == 0 {
		return nil, errors.Join(err, j.lock.Close())
	}
	return j, nil
}

// Exists reports whether a folder holds a journal.
func Exists(fsys vfs.FS, dir string) bool {
	segments, _ := listSegments(fsys, dir)
	return len(segments) > 0
}

func listSegments(fsys vfs.FS, dir string) ([]*segment, error) {
	infos, err := fsys.ReadDir(dir)
	var segments []*segment
	for _, info := range infos {
		digits, ok := strings.CutSuffix(info.Name(), ".journal")
		first, parseErr := strconv.ParseUint(digits, 10, 62)
		if ok && parseErr == nil && first > 0 && len(digits) == 20 {
			segments = append(segments, &segment{first: first, size: info.Size()})
		}
	}
	return segments, err
}

func (j *Journal) recover(ctx context.Context) (err error) {
	j.segments, err = listSegments(j.options.FS, j.options.Dir)
	if err != nil {
		return err
	}
	headers := make([]*header, len(j.segments)+1)
	for i, s := range j.segments {
		headers[i], err = j.header(s)
		if err != nil {
			return fmt.Errorf("%s: %w", filepath.Base(j.path(s)), err)
		}
	}
	if j.id == [16]byte{} {
		if len(j.segments) > 0 {
			return errors.New("every segment's header is damaged, " +
				"so what is already committed cannot be told; move the folder away")
		}
		chance.Fill(ctx, j.id[:])
	}
	for i, s := range j.segments {
		s.last = unknownLast
		if headers[i+1] != nil {
			s.last = headers[i+1].previous
		}
		if err := j.check(s, headers[i] == nil); err != nil {
			return err
		}
		j.size += s.size
		j.found = append(j.found, *s)
		j.next = max(j.next, s.first, s.last+1)
	}
	return nil
}

// header reads a segment's header, and notes the journal's id. It returns nil for a damaged header.
func (j *Journal) header(s *segment) (*header, error) {
	file, err := j.options.FS.Open(j.path(s))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	h, err := readHeader(file)
	switch {
	case errors.Is(err, errBadHeader):
		return nil, nil
	case err != nil:
		return nil, err
	case j.id != [16]byte{} && j.id != h.id:
		return nil, errors.New("belongs to another journal")
	}
	j.id = h.id
	return &h, nil
}

// check reads a segment through, and works out its last number and its size.
func (j *Journal) check(s *segment, badHeader bool) error {
	file, err := j.options.FS.Open(j.path(s))
	if err != nil {
		return err
	}
	defer file.Close()
	scan := newScanner(file, *s, nil)
	for scan.last < s.last {
		more, err := scan.next()
		if err != nil {
			return err
		}
		if !more || scan.last > s.last {
			break
		}
		j.last = scan.last
		if j.options.Found != nil {
			j.options.Found(scan.last, scan.data)
		}
	}
	lastIsKnown := s.last != unknownLast
	if badHeader || scan.damaged || lastIsKnown && scan.last < s.last && s.size > headerSize {
		j.setAside(s)
	}
	if lastIsKnown {
		return nil
	}
	if s.setAside || s.size <= headerSize {
		// A table may have committed entries that can no longer be read, so skip every number that could fit.
		s.last = s.first + uint64(max(s.size, maxSegmentSize)/frameSize)
	} else {
		s.last, s.size = scan.last, scan.offset
	}
	// This cuts off a torn tail, and syncs what a killed process had only written.
	return j.options.FS.Truncate(j.path(s), s.size)
}

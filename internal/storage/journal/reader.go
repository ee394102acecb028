package journal

import "github.com/otel-lakehouse/lakehouse/internal/storage/vfs"

// Reader reads durable entries in order. It is not safe for concurrent use.
type Reader struct {
	journal *Journal
	after   uint64
	file    vfs.File
	scan    scanner
}

// ReadAfter returns a reader of the entries after a number.
func (j *Journal) ReadAfter(number uint64) *Reader { return &Reader{journal: j, after: number} }

// Next returns the following entry, whose data is valid until the next call.
// The number is zero if there is none yet.
func (r *Reader) Next() (number uint64, data []byte, err error) {
	for {
		current, bounds := r.journal.segmentAfter(r.after)
		if current == nil {
			return 0, nil, nil
		}
		if r.file == nil || r.scan.first != bounds.first {
			r.Close()
			file, err := r.journal.options.FS.Open(r.journal.path(current))
			if err != nil {
				return 0, nil, err
			}
			r.file = file
			r.scan = newScanner(file, bounds, r.scan.window)
		}
		r.scan.size = bounds.size
		more, err := r.scan.next()
		if err != nil {
			return 0, nil, err
		}
		if r.scan.damaged {
			r.journal.setAside(current)
		}
		if !more || r.scan.last > bounds.last {
			r.after = bounds.last
		} else if r.scan.last > r.after {
			r.after = r.scan.last
			return r.after, r.scan.data, nil
		}
	}
}

// Close releases the reader's file.
func (r *Reader) Close() {
	if r.file != nil {
		_ = r.file.Close()
		r.file = nil
	}
}

// segmentAfter returns the first segment with entries after number, and its present bounds.
func (j *Journal) segmentAfter(number uint64) (*segment, segment) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, s := range j.segments {
		if s.last > number && s.last >= s.first && s.size > headerSize {
			return s, *s
		}
	}
	return nil, segment{}
}

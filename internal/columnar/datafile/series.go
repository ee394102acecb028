package datafile

import (
	"fmt"
)

// seriesNote is the key in the footer of the text that says where the file's index of series lies.
const seriesNote = "lakehouseSeries"

// seriesPlace is that text: the format's version, and then the index's start and size. Both are zero if there is none.
const seriesPlace = "1,%d,%d"

// SetSeries says that each row has the id of its series, and that the file is sorted by those.
// Their index is written when the file is closed. It may be empty.
func (w *Writer) SetSeries(index Buffer) { w.series = &index }

// Series returns the text for ParseSeries of a closed file, or "" if SetSeries was not called.
func (w *Writer) Series() string { return w.seriesAt }

func (w *Writer) writeSeries() error {
	if w.series == nil {
		return nil
	}
	start := w.Size()
	err := w.series.CopyTo(w.out)
	if w.seriesAt = fmt.Sprintf(seriesPlace, start, w.Size()-start); w.Size() == start {
		w.seriesAt = fmt.Sprintf(seriesPlace, 0, 0)
	}
	return err
}

// Series returns the text for ParseSeries that the footer has, or "".
func (r *Reader) Series() string { return r.Note(seriesNote) }

// ParseSeries returns where the index of series lies in a file of some size, if it has one that can be used.
func ParseSeries(text string, fileSize int64) (at Range, exists bool) {
	var start, size int64
	_, err := fmt.Sscanf(text, seriesPlace, &start, &size)
	return Range{start, start + size}, err == nil && start >= bodyStart && size > 0 && size < fileSize-start
}

package datafile

import (
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// Writer writes one Parquet file. It is not safe for concurrent use.
type Writer struct {
	format  *Format
	out     *counter
	stats   *Stats
	indexes indexing
	// series is the index of series, if it is set, and seriesAt tells where that was written.
	series   *Buffer
	seriesAt string

	general *pqarrow.FileWriter    // nil if we encode the pages
	footer  *metadata.FileMetaData // nil if arrow-go encodes them
}

type counter struct {
	to      io.Writer
	written int64
	err     error
}

func (c *counter) Tell() int64 { return c.written }

func (c *counter) Write(p []byte) (n int, _ error) {
	if c.err == nil {
		n, c.err = c.to.Write(p)
		c.written += int64(n)
	}
	return n, c.err
}

const (
	magic = "PAR1"
	// bodyStart is where a file's first row group begins.
	bodyStart = int64(len(magic))
)

// NewWriter starts a file with the given columns.
func NewWriter(to io.Writer, columns *arrow.Schema, options Options) (*Writer, error) {
	format, err := NewFormat(columns, options)
	if err != nil {
		return nil, err
	}
	return format.NewWriter(to)
}

// NewWriter starts a file of this format.
func (f *Format) NewWriter(to io.Writer) (_ *Writer, err error) {
	w := &Writer{format: f, out: &counter{to: to}, stats: f.newStats()}
	if !f.ownPages {
		return w, w.startGeneral()
	}
	w.footer, err = f.newFooter().Finish()
	if err != nil {
		return nil, err
	}
	_, err = io.WriteString(w.out, magic)
	return w, err
}

// Format returns the file's.
func (w *Writer) Format() *Format { return w.format }

// Size returns the bytes written so far.
func (w *Writer) Size() int64 { return w.out.written }

// Stats returns the statistics of the rows written so far.
func (w *Writer) Stats() *Stats { return w.stats }

// Write adds rows as one row group. It is Format.Encode and Append in one step.
func (w *Writer) Write(batch arrow.RecordBatch, rows []int32) error {
	group, err := w.format.Encode(batch, rows)
	if err != nil {
		return err
	}
	return w.Append(group)
}

// Append adds a row group that the file's format has encoded. A group can be appended only once.
func (w *Writer) Append(group *Group) error {
	if group.footer == nil {
		return w.writeGeneral(group.columns, group.rows)
	}
	w.adopt(group.footer)
	w.stats.add(group.stats)
	w.AddTerms(group.terms)
	return group.body.CopyTo(w.out)
}

// adopt takes the row groups of another file's footer, and moves them to where that file's body is about to be written.
func (w *Writer) adopt(other *metadata.FileMetaData) {
	shift := w.out.written - bodyStart
	move := func(offsets ...*int64) {
		for _, offset := range offsets {
			if offset != nil && *offset > 0 {
				*offset += shift
			}
		}
	}
	for _, group := range other.RowGroups {
		move(group.FileOffset)
		for _, chunk := range group.Columns {
			pages := chunk.MetaData
			move(&chunk.FileOffset, &pages.DataPageOffset, pages.DictionaryPageOffset, pages.BloomFilterOffset)
		}
		group.Ordinal = new(int16(len(w.footer.RowGroups)))
		w.footer.RowGroups = append(w.footer.RowGroups, group)
		w.footer.NumRows += group.NumRows
	}
}

// Close writes the footer, with the given key-value pairs in it.
func (w *Writer) Close(notes map[string]string) error {
	var pairs metadata.KeyValueMetadata
	addNote := pairs.Append
	if w.general != nil {
		addNote = w.general.AppendKeyValueMetadata
	}
	for _, key := range slices.Sorted(maps.Keys(notes)) { // The same rows and notes always give the same bytes.
		if err := addNote(key, notes[key]); err != nil {
			return err
		}
	}
	if w.general != nil {
		return errors.Join(w.general.Close(), w.out.err)
	}
	if err := w.writeSeries(); err != nil {
		return err
	}
	wordsAt, err := w.writeIndex()
	for _, note := range [][2]string{{indexNote, wordsAt}, {seriesNote, w.seriesAt}} {
		if err == nil && note[1] != "" {
			err = pairs.Append(note[0], note[1])
		}
	}
	if err != nil {
		return err
	}
	w.footer.FileMetaData.KeyValueMetadata = pairs
	length, err := w.footer.WriteTo(w.out, nil)
	if err != nil {
		return err
	}
	_, err = w.out.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(length)), magic...))
	return err
}

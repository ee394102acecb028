package datafile

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/index"
)

// indexNote is the key in the footer of the layout of the file's index.
// It lacks the prefix of the notes that the rewrite of an archive's file carries over.
const indexNote = "lakehouseIndex"

// mostInlineTerms keeps an inline index within about 3 KiB.
const mostInlineTerms = 1500

// indexing makes a file's indexes while its row groups are written.
type indexing struct {
	inFile, inline index.Builder
	layout         *index.Layout // set when the file is closed
}

// Terms are those of one row group, on their way to its file's indexes.
type Terms struct {
	inFile, inline *index.Group
}

// NewTerms begins those of a row group.
func (f *Format) NewTerms() *Terms {
	t := &Terms{}
	if len(f.options.Index.All()) > 0 {
		t.inFile = index.NewGroup(f.options.Index, index.MostGroupTerms)
	}
	if len(f.options.InlineIndex.All()) > 0 {
		t.inline = index.NewGroup(f.options.InlineIndex, mostInlineTerms)
	}
	return t
}

// Add takes some rows of a batch that has at least the IndexedColumns.
func (t *Terms) Add(batch arrow.RecordBatch, rows []int32) {
	for _, group := range []*index.Group{t.inFile, t.inline} {
		if group != nil {
			group.Add(batch, rows)
		}
	}
}

// IndexedColumns names those from which Terms are made.
func (f *Format) IndexedColumns() []string {
	return slices.Concat(f.options.Index.All(), f.options.InlineIndex.All())
}

// ExpectSize tells a writer that has no rows yet about how large its file will be.
// If that is too small for an index inside it, no terms are collected for one.
func (w *Writer) ExpectSize(size int64) {
	if size <= smallFile {
		unindexed := *w.format
		unindexed.options.Index = index.Columns{}
		w.format = &unindexed
	}
}

// AddTerms takes those of the next row group. A caller of Join must give them for each group that it joins.
func (w *Writer) AddTerms(t *Terms) {
	if t.inFile != nil {
		w.indexes.inFile.Add(t.inFile)
	}
	if t.inline != nil {
		w.indexes.inline.Add(t.inline)
	}
}

// Index returns the layout of a closed file's index, or nil. Whoever keeps it can ask the index without the footer.
func (w *Writer) Index() *index.Layout { return w.indexes.layout }

// writeIndex puts the index after the row groups, and returns its note for the footer.
// A small file is read whole anyway, and gets none.
func (w *Writer) writeIndex() (note string, err error) {
	in, options, groups := &w.indexes, w.format.options, len(w.footer.RowGroups)
	switch start := w.Size(); {
	case start > smallFile && in.inFile.Covers(groups):
		in.layout, err = in.inFile.Write(w.out, options.Index)
		in.layout.Start = start
		return in.layout.String(), err
	case in.inline.Covers(groups) && in.inline.IsComplete() && in.inline.Terms() <= mostInlineTerms:
		var pages bytes.Buffer
		in.layout, err = in.inline.Write(&pages, options.InlineIndex)
		in.layout.Inline = pages.Bytes()
	}
	return "", err
}

// MayGetIndex reports whether a file of some size is likely to get an index inside it, when it is written anew.
func MayGetIndex(size int64) bool { return size > 2*smallFile }

// Index returns the layout of the index in the file, or nil if it has none that can be used.
func (r *Reader) Index() *index.Layout {
	layout := index.Parse(r.Note(indexNote), r.size)
	if layout == nil || layout.Groups != r.Groups() {
		return nil
	}
	return layout
}

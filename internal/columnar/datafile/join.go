package datafile

import (
	"io"

	"github.com/apache/arrow-go/v18/parquet"
)

// CanJoin reports whether a file's row groups can become ours as they are: it has the same Parquet schema,
// uses only encodings that we may, counts its nulls, and has nothing in its body that points to a place in the file.
// It may be called while another goroutine uses the writer.
func (w *Writer) CanJoin(r *Reader) bool {
	footer := r.file.MetaData()
	if w.general != nil || !footer.Schema.Equals(w.format.leaves) || footer.IsSetEncryptionAlgorithm() {
		return false
	}
	for _, group := range footer.RowGroups {
		for _, chunk := range group.Columns {
			if chunk.IsSetOffsetIndexOffset() || chunk.IsSetColumnIndexOffset() || chunk.IsSetFilePath() {
				return false
			}
			for _, encoding := range chunk.MetaData.Encodings {
				isDeltaLengths := parquet.Encoding(encoding) == parquet.Encodings.DeltaLengthByteArray
				if isDeltaLengths && !w.format.options.DeltaLengths {
					return false
				}
			}
			stated := chunk.MetaData.Statistics
			if len(chunk.MetaData.PathInSchema) == 1 && (stated == nil || !stated.IsSetNullCount()) {
				return false
			}
		}
	}
	return true
}

// Body returns where the file's row groups and Bloom filters lie.
func (r *Reader) Body() Range {
	const afterFooter = 4 + bodyStart // its length, and the magic
	end := r.size - afterFooter - int64(r.file.MetaData().Size())
	if layout := r.Index(); layout != nil && layout.Start+layout.Size() == end {
		end = layout.Start
	}
	if series, exists := ParseSeries(r.Series(), r.size); exists && series.End == end {
		end = series.Start
	}
	return Range{bodyStart, end}
}

// Join adds the row groups of a file that CanJoin accepts, without decoding them.
// It reads the file's Body from body. The reader is of no further use.
func (w *Writer) Join(r *Reader, body io.Reader) (err error) {
	defer guard(&err)
	w.stats.add(w.statedBy(r))
	w.adopt(r.file.MetaData())
	span := r.Body()
	_, err = io.CopyN(w.out, body, span.End-span.Start)
	return err
}

// statedBy returns the statistics that the footer of a file with our columns gives.
func (w *Writer) statedBy(r *Reader) *Stats {
	stats := w.format.newStats()
	for _, group := range r.file.MetaData().RowGroups {
		stats.Rows += group.NumRows
		for i, field := range r.arrow.Manifest.Fields {
			if !field.IsLeaf() {
				continue
			}
			column, stated := &stats.Columns[i], group.Columns[field.ColIndex].MetaData.Statistics
			column.Nulls += stated.GetNullCount()
			if stated.IsSetMinValue() && stated.IsSetMaxValue() {
				column.addEncoded(stated.MinValue)
				column.addEncoded(stated.MaxValue)
			} else if stated.GetNullCount() < group.NumRows {
				column.bounds.Unknown = true
			}
		}
	}
	return stats
}

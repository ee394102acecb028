package scanfunc

/*
#include <stdint.h>

// duckdb-go declares these only under a build tag, which `go install` would not set. They are in duckdb.h.
void *duckdb_schema_from_arrow(void *connection, void *schema, void **converted);
void *duckdb_data_chunk_from_arrow(void *connection, void *array, void *converted, void **chunk);
void duckdb_destroy_arrow_converted_schema(void **converted);

// This is the ArrowArray of Arrow's C data interface.
typedef struct Array {
	int64_t length, null_count, offset, n_buffers, n_children;
	void *buffers, *children, *dictionary;
	void (*release)(struct Array *);
	void *private_data;
} Array;

static void keep(Array *array) { array->release = 0; }

// DuckDB ties an array's life to its first column alone. So it gets a copy that frees nothing.
static void *chunk_from_borrowed(void *connection, void *array, void *converted, void **chunk) {
	Array borrowed = *(Array *)array;
	borrowed.release = keep;
	return duckdb_data_chunk_from_arrow(connection, &borrowed, converted, chunk);
}
*/
import "C"

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/cdata"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/duckdb/duckdb-go/v2/mapping"
)

// chunk is an Arrow batch as DuckDB's vectors, which point into it.
type chunk struct {
	exported *cdata.CArrowArray // keeps the batch alive
	vectors  mapping.DataChunk
	rows     []int32 // those still to be copied
}

func newChunk(connection mapping.Connection, batch arrow.RecordBatch, rows []int32) (*chunk, error) {
	c := &chunk{exported: new(cdata.CArrowArray), rows: slices.Clone(rows)}
	var schema cdata.CArrowSchema
	cdata.ExportArrowRecordBatch(batch, c.exported, &schema)
	defer cdata.ReleaseCArrowSchema(&schema)

	// A column may be a dictionary in one batch and not in the next, so each has its schema converted.
	var converted, vectors unsafe.Pointer
	defer C.duckdb_destroy_arrow_converted_schema(&converted)
	err := errorOf(C.duckdb_schema_from_arrow(connection.Ptr, unsafe.Pointer(&schema), &converted))
	if err == nil {
		err = errorOf(C.chunk_from_borrowed(connection.Ptr, unsafe.Pointer(c.exported), converted, &vectors))
	}
	c.vectors.Ptr = vectors
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func errorOf(pointer unsafe.Pointer) error {
	if pointer == nil {
		return nil
	}
	data := mapping.ErrorData{Ptr: pointer}
	defer mapping.DestroyErrorData(&data)
	return errors.New(mapping.ErrorDataMessage(data))
}

func emptyBatch(fields []arrow.Field) arrow.RecordBatch {
	return array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil)).NewRecordBatch()
}

func (c *chunk) column(i int) mapping.Vector {
	return mapping.DataChunkGetVector(c.vectors, mapping.IdxT(i))
}

// copyTo moves as many rows as fit into DuckDB's own memory, and reports whether any are left.
// The output may have fewer columns: it takes the first ones.
func (c *chunk) copyTo(output mapping.DataChunk) (more bool) {
	count := min(mapping.IdxT(len(c.rows)), mapping.VectorSize())
	selection := mapping.CreateSelectionVector(count)
	defer mapping.DestroySelectionVector(&selection)
	copy(unsafe.Slice((*int32)(unsafe.Pointer(mapping.SelectionVectorGetDataPtr(selection))), count), c.rows)
	for i := range mapping.DataChunkGetColumnCount(output) {
		mapping.VectorCopySel(c.column(int(i)), mapping.DataChunkGetVector(output, i), selection, count, 0, 0)
	}
	mapping.DataChunkSetSize(output, count)
	c.rows = c.rows[count:]
	return len(c.rows) > 0
}

func (c *chunk) close() {
	mapping.DestroyDataChunk(&c.vectors)
	cdata.ReleaseCArrowArray(c.exported)
}

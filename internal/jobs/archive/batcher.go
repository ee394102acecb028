package archive

import (
	"reflect"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// A batch ends at this many rows, or this many bytes after its first row.
// The first is not counted, since it brings the values that the others may share.
const (
	summaryBatch      = 32 << 10
	summaryBatchBytes = 32 << 20
)

// batcher hands a summary's rows on in batches. A batch holds each text once.
type batcher struct {
	schema       *arrow.Schema
	builder      *vector.Builder
	out          func(arrow.RecordBatch) error
	ids          map[*vector.Column]*vector.LongTexts[int32] // of the long texts in each column's dictionary
	firstRowSize int
}

func newBatcher(schema *arrow.Schema, out func(arrow.RecordBatch) error) *batcher {
	ids := map[*vector.Column]*vector.LongTexts[int32]{}
	return &batcher{schema: schema, builder: vector.NewBuilder(schema), out: out, ids: ids}
}

// add finishes a row, from a pointer to the struct that declares the schema. A map is left to setMap.
func (b *batcher) add(row any) error {
	fields := reflect.ValueOf(row).Elem()
	for i := range fields.NumField() {
		c := b.builder.Column(i)
		switch value := fields.Field(i).Addr().Interface().(type) {
		case *string:
			if *value != "" || !strings.HasSuffix(fields.Type().Field(i).Tag.Get("json"), ",omitempty") {
				c.SetInt(b.intern(c, *value))
			}
		case *int64:
			c.SetLong(*value)
		case *time.Time:
			c.SetLong(value.UnixMicro())
		case *vector.Day:
			c.SetInt(int32(*value))
		case **float64:
			if *value != nil {
				c.SetDouble(**value)
			}
		case *[]string:
			c.Open()
			for _, item := range *value {
				c.Items.SetInt(b.intern(c.Items, item))
				c.EndItem()
			}
		}
	}
	b.builder.EndRow()
	if b.builder.Rows() == 1 {
		b.firstRowSize = b.builder.Size()
	}
	if b.builder.Rows() < summaryBatch && b.builder.Size()-b.firstRowSize < summaryBatchBytes {
		return nil
	}
	return b.flush()
}

// setMap sets a map of the row that add will finish.
func (b *batcher) setMap(column string, keys, values []string) {
	c := b.builder.Column(b.schema.FieldIndices(column)[0])
	c.Open()
	for i, key := range keys {
		c.AddEntries([]int32{b.intern(c.Keys, key)}, []int32{b.intern(c.Items, values[i])})
	}
}

func (b *batcher) intern(c *vector.Column, text string) int32 {
	if len(text) < vector.LongText {
		return c.Dictionary.Add(text)
	}
	if b.ids[c] == nil {
		b.ids[c] = &vector.LongTexts[int32]{}
	}
	return b.ids[c].Get(text, c.Dictionary.Add)
}

// forget must be called before the memory of the texts that were added is used for others.
func (b *batcher) forget() { clear(b.ids) }

func (b *batcher) flush() error {
	if b.builder.Rows() == 0 {
		return nil
	}
	err := b.out(b.builder.Batch())
	b.builder.Reset()
	b.forget()
	return err
}

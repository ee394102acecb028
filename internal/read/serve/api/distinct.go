package api

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"unique"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// Cells holds a row's values in some columns, as text. A null is empty.
type Cells [8]string

// Size is about the memory that the cells take.
func (c *Cells) Size() int {
	size := 256
	for _, cell := range c {
		size += len(cell)
	}
	return size
}

// Distinct returns each combination of values that some files have in some columns, in no order.
// A file never changes, so its combinations are remembered. That makes this the way to list names.
// It reads few and small columns, and its rows do not count against the limit.
func (q *Query) Distinct(ctx context.Context, files []table.File, columns ...string) ([]Cells, error) {
	d := distinct{Query: q, columns: columns, found: map[unique.Handle[Cells]]bool{}}
	scan := scanner.Scan{Columns: table.Only(q.Table.Schema, columns...), Cache: q.Table.Cache}
	for _, f := range files {
		known, isKnown := Recall[[]unique.Handle[Cells]](q, f, d.topic())
		if !isKnown {
			scan.Files = append(scan.Files, f)
		} else if _, err := d.add(known); err != nil {
			return nil, err
		}
	}
	for f, read := range scanner.EachFile(ctx, q.Table.Snapshot, scan) {
		if err := d.readFile(f, read); err != nil {
			return nil, err
		}
	}
	return d.all, nil
}

type distinct struct {
	*Query
	columns []string
	found   map[unique.Handle[Cells]]bool
	all     []Cells
}

// add returns the size of the combinations that no earlier file had.
func (d *distinct) add(ofFile []unique.Handle[Cells]) (size int, _ error) {
	for _, handle := range ofFile {
		if !d.found[handle] {
			cells := handle.Value()
			d.found[handle], d.all, size = true, append(d.all, cells), size+cells.Size()
		}
	}
	return size, d.Hold(size)
}

func (d *distinct) readFile(f table.File, read scanner.ReadRows) error {
	var ofFile []unique.Handle[Cells]
	var key, previous []byte
	keys, seen, held := vector.NewKeys(d.columns...), map[string]bool{}, 0
	err := read(func(batch arrow.RecordBatch, live []int32) error {
		keyOf, size := keys.Over(batch), 0
		for _, row := range live {
			previous, key = key, keyOf(previous[:0], int(row))
			if bytes.Equal(key, previous) || seen[string(key)] {
				continue
			}
			cells := d.cellsAt(batch, int(row))
			seen[string(key)], ofFile, size = true, append(ofFile, unique.Make(cells)), size+cells.Size()
		}
		held += size
		return d.Hold(size)
	})
	if err != nil {
		return err
	}
	d.Release(held)
	size, err := d.add(ofFile)
	const perHandle = 8 // Files share their combinations, and each is in memory once.
	d.Remember(f, d.topic(), ofFile, size+perHandle*len(ofFile))
	return err
}

func (d *distinct) cellsAt(batch arrow.RecordBatch, row int) (cells Cells) {
	for i, name := range d.columns {
		if value := vector.Value(vector.Named(batch, name), row); value != nil {
			cells[i] = fmt.Sprint(value)
		}
	}
	return cells
}

func (d *distinct) topic() string { return "cells of " + strings.Join(d.columns, ",") }

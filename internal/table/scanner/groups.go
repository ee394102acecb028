package scanner

import (
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// lookUpBytesAhead is small, since all the files that are being opened may look values up at once.
const lookUpBytesAhead = 1 << 20

// groupPicker narrows a file's row groups down to those that may match.
type groupPicker struct {
	*fileScan
	left   []datafile.RowGroup
	absent map[groupColumn]map[string]bool
}

type groupColumn struct {
	group  datafile.RowGroup
	column string
}

// pickGroups asks the cheapest source first: the footer and the index's answers, then Bloom filters,
// and then a column of ids itself.
func (s *fileScan) pickGroups() ([]datafile.RowGroup, error) {
	p := groupPicker{fileScan: s, left: s.reader.RowGroups(), absent: map[groupColumn]map[string]bool{}}
	p.narrow()
	sought := expr.Sought(s.wanted)
	for _, column := range slices.Sorted(maps.Keys(sought)) {
		if s.answers.Layout.Covers(column) {
			continue
		}
		if err := p.askBloomFilters(column, sought[column]); err != nil {
			return nil, err
		}
		// A filter errs in about one row group of fifty, and one column is far less to read than all.
		if s.Columns.NumFields() > 1 && slices.Contains(role.LookedUp(s.from.Schema), column) {
			if err := p.askColumn(column, sought[column]); err != nil {
				return nil, err
			}
		}
	}
	return p.left, nil
}

func (p *groupPicker) narrow() {
	p.left = slices.DeleteFunc(p.left, func(group datafile.RowGroup) bool {
		facts := func(column string) expr.Column { return p.facts(group, column) }
		return !p.wantsRowOf(p.place, group.FirstRow, group.Rows) || !expr.MayMatch(p.wanted, facts) ||
			!expr.MayMatch(p.allowed, facts)
	})
}

func (p *groupPicker) facts(group datafile.RowGroup, column string) expr.Column {
	facts := p.from.GroupFacts(p.file, p.reader, group, column)
	facts.Absent, facts.Lacks = p.absent[groupColumn{group, column}], p.answers.Lacks(group.Place(), column)
	return facts
}

func (p *groupPicker) askBloomFilters(column string, values []string) error {
	var blocks []datafile.Range
	for _, group := range p.left {
		for _, value := range values {
			if block, ok := p.reader.BloomBlock(group, column, value); ok {
				blocks = append(blocks, block)
			}
		}
	}
	p.expect(blocks, lookUpBytesAhead)
	for _, group := range p.left {
		absent, read := map[string]bool{}, []datafile.Range(nil)
		for _, value := range values {
			block, ok := p.reader.BloomBlock(group, column, value)
			if !ok {
				break
			}
			lacks, err := p.reader.BloomLacks(block, value)
			if err != nil {
				return err
			}
			absent[value], read = lacks, append(read, block)
		}
		p.absent[groupColumn{group, column}] = absent
		p.source.release(read...)
	}
	p.narrow()
	return nil
}

func (p *groupPicker) askColumn(column string, values []string) error {
	only := table.Only(p.from.Schema, column)
	p.expect(p.chunks(p.left, only), lookUpBytesAhead)
	for _, group := range p.left {
		absent := p.absent[groupColumn{group, column}]
		for _, value := range values {
			absent[value] = true
		}
		err := p.readGroup(group, only, nil, func(batch arrow.RecordBatch, rows []int32) error {
			for _, row := range rows {
				delete(absent, vector.Text(batch.Column(0), int(row)))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	p.narrow()
	return nil
}

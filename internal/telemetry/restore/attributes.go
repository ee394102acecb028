package restore

import (
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Attribute is a key with its value as the tables spell it.
type Attribute struct{ Key, Text string }

// Levels holds a row's attributes as they were before the merge.
type Levels struct{ Resource, Scope, Record []Attribute }

// LevelColumns are all the columns that Rebuilder.Levels reads.
var LevelColumns = []string{rows.AttributesColumn, rows.RestoreScopeColumn, rows.RestoreColumn}

// Levels takes a row's attributes apart without rebuilding it.
// The lists are valid until the next call, and their texts share the batch's memory.
func (b *Rebuilder) Levels(signal request.Signal, row int) (Levels, error) {
	b.row = row
	if !b.has("restore_scope") {
		return Levels{}, ErrNotRestorable
	}
	_, levels, err := b.readLevels(signal)
	return levels, err
}

func (b *Rebuilder) readLevels(signal request.Signal) (*scopeCell, Levels, error) {
	cell, err := b.scopeCell(signal)
	if err != nil {
		return nil, Levels{}, err
	}
	_, _, hidden := b.restoreParts()
	if err := b.readEntries(hidden); err != nil {
		return nil, Levels{}, err
	}
	scope, record := cell.resourceEntries, cell.resourceEntries+cell.scopeEntries
	if record > len(b.entries) {
		return nil, Levels{}, errMismatch
	}
	return cell, Levels{b.entries[:scope], b.entries[scope:record], b.entries[record:]}, nil
}

// restoreParts splits the row's otel_restore.
func (b *Rebuilder) restoreParts() (types, whole, hidden string) {
	return rows.SplitRestore(b.view("restore"))
}

// readEntries lists the attributes of all three levels in order, with the hidden ones back in their places.
func (b *Rebuilder) readEntries(hiddenText string) error {
	hidden, err := b.hiddenEntries(hiddenText)
	if err != nil {
		return err
	}
	var at, end int64
	visible, _ := b.columns["attributes"].(*array.Map)
	if visible != nil && visible.IsValid(b.row) {
		at, end = visible.ValueOffsets(b.row)
	}
	b.entries = b.entries[:0]
	for at < end || len(hidden) > 0 {
		switch {
		case len(hidden) > 0 && hidden[0].Place == len(b.entries):
			b.entries = append(b.entries, Attribute{hidden[0].Key, hidden[0].Text})
			hidden = hidden[1:]
		case at < end:
			e := Attribute{vector.Text(visible.Keys(), int(at)), vector.Text(visible.Items(), int(at))}
			b.entries = append(b.entries, e)
			at++
		default:
			return errMismatch
		}
	}
	return nil
}

// hiddenEntries decodes the last part of otel_restore, once for all the rows that have the same.
func (b *Rebuilder) hiddenEntries(text string) ([]rows.Hidden, error) {
	if text == "" {
		return nil, nil
	}
	b.key.start(text)
	entries, known := b.hidden[string(b.key.bytes)]
	if known {
		return entries, nil
	}
	entries, err := rows.ParseHidden(text)
	if err != nil {
		return nil, errMismatch
	}
	b.hidden[string(b.key.bytes)] = entries
	b.countShared(len(text))
	return entries, nil
}

package vector

import (
	"math"
	"strings"
)

// Bounds are the least and the greatest of some values, which are all of one type. The zero Bounds cover none.
type Bounds struct {
	// Unknown says that there are no true bounds, or that none are wanted.
	Unknown bool

	least, greatest any
}

// Values returns both as int64, float64 or string. They are nil if there are no values, or they are Unknown.
func (b *Bounds) Values() (least, greatest any) {
	if b.Unknown {
		return nil, nil
	}
	return b.least, b.greatest
}

// AddInt widens them to cover a whole number, a time or a date.
func (b *Bounds) AddInt(v int64) { widen(b, v, same) }

// AddText widens them to cover a text, which it copies.
func (b *Bounds) AddText(v string) { widen(b, v, strings.Clone) }

// AddDouble widens them to cover a double.
func (b *Bounds) AddDouble(v float64) {
	// Engines disagree on where NaN sorts, and JSON has no infinity.
	b.Unknown = b.Unknown || math.IsNaN(v) || math.IsInf(v, 0)
	widen(b, v, same)
}

// Add widens them to cover others.
func (b *Bounds) Add(other *Bounds) {
	b.Unknown = b.Unknown || other.Unknown
	for _, bound := range []any{other.least, other.greatest} {
		switch v := bound.(type) {
		case int64:
			b.AddInt(v)
		case float64:
			b.AddDouble(v)
		case string:
			b.AddText(v)
		}
	}
}

func widen[T int64 | float64 | string](b *Bounds, v T, keep func(T) T) {
	if b.least == nil || v < b.least.(T) {
		b.least = keep(v)
	}
	if b.greatest == nil || v > b.greatest.(T) {
		b.greatest = keep(v)
	}
}

func same[T any](v T) T { return v }

package vector

import "unsafe"

// LongText is the length from which a text is too costly to copy or hash for each row that shares it.
const LongText = 256

// LongTexts remembers what was worked out from such texts. It is a Memo for a caller that has no column at hand.
// It knows a text by its place in memory, so the rows that share an entry of a dictionary share the work too.
// The zero value is ready to use.
type LongTexts[T any] struct {
	results map[address]T
}

type address struct {
	start  *byte
	length int
}

// Get returns compute(text). For a long text, compute is called only the first time.
func (m *LongTexts[T]) Get(text string, compute func(string) T) T {
	if len(text) < LongText {
		return compute(text)
	}
	at := address{unsafe.StringData(text), len(text)}
	result, known := m.results[at]
	if known {
		return result
	}
	if m.results == nil {
		m.results = map[address]T{}
	}
	result = compute(text)
	m.results[at] = result
	return result
}

// Forget must be called between batches, since the next one may have other texts in the same memory.
func (m *LongTexts[T]) Forget() { m.results = nil }

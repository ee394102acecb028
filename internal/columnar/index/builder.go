package index

import (
	"io"
	"slices"
)

// Builder makes the index of one file. Until it is written, it takes about as much memory as it will take in the file.
type Builder struct {
	groups []heldGroup
	seed   uint32
	terms  uint64
	size   int
}

// heldGroup has a group's fingerprints in order, as codes.
type heldGroup struct {
	codeReader
	isIndexed bool
}

const (
	// MostGroupTerms is the number beyond which a group's terms would rule it out too seldom.
	MostGroupTerms = 1 << 20
	// largestIndex bounds a builder's memory. Further groups are not indexed.
	largestIndex = 64 << 20
)

// Add takes the file's next row group.
func (b *Builder) Add(g *Group) {
	if len(b.groups) == 0 { // The seed comes from the rows, so that the same rows always give the same bytes.
		for _, t := range g.terms {
			b.seed += uint32(t)
		}
	}
	stored, isFit := g.fingerprints(b.seed)
	if !isFit || b.size > largestIndex {
		b.groups = append(b.groups, heldGroup{})
		return
	}
	count := uint64(len(stored))
	codes := codeWriter{low: lowBitsFor(count, 1<<mostBits)}
	codes.data = make([]byte, codedBits(count, 1<<mostBits, codes.low)/8+1+8)
	for _, f := range stored {
		codes.add(uint64(f))
	}
	b.groups = append(b.groups, heldGroup{codeReader{data: codes.data, low: codes.low}, true})
	b.terms, b.size = b.terms+count, b.size+len(codes.data)
}

// Terms counts those that are stored, once for each group that has them.
func (b *Builder) Terms() int { return int(b.terms) }

// Covers reports whether it has been given each of a file's row groups.
func (b *Builder) Covers(groups int) bool {
	return 0 < groups && groups == len(b.groups) && groups <= mostGroups
}

// IsComplete reports whether it has the terms of all its groups.
func (b *Builder) IsComplete() bool {
	return !slices.ContainsFunc(b.groups, func(g heldGroup) bool { return !g.isIndexed })
}

// A page has up to pageTerms, or in a file with many groups termsPerGroup for each. A common word takes room in
// its page for every group, and all pages are padded to the fullest, so small pages would waste much.
const pageTerms, termsPerGroup, mostPageTerms = 8 << 10, 64, 256 << 10

// Write writes the pages, and returns their layout without its Start.
func (b *Builder) Write(to io.Writer, columns Columns) (*Layout, error) {
	l := &Layout{Version: version, Columns: columns, Groups: len(b.groups), Pages: 1}
	l.Seed, l.Bits = b.seed, bitsFor(b.terms)
	for b.terms/uint64(l.Pages) > uint64(min(max(pageTerms, termsPerGroup*l.Groups), mostPageTerms)) {
		l.Pages *= 2
	}
	counts := make([]uint64, l.Pages)
	b.eachNumber(l, func(page int, _ uint64) { counts[page]++ }, func(int) {})
	fullest, limit := slices.Max(counts), l.notIndexed(l.Groups)
	l.LowBits = lowBitsFor(fullest, limit)
	l.PageSize = checksumSize + int64(codedBits(fullest, limit, l.LowBits)+7)/8

	var err error
	buffer := make([]byte, l.PageSize+8)
	codes := codeWriter{data: buffer[checksumSize:], low: l.LowBits}
	b.eachNumber(l, func(_ int, number uint64) { codes.add(number) }, func(page int) {
		l.seal(buffer[:l.PageSize], page)
		if err == nil {
			_, err = to.Write(buffer[:l.PageSize])
		}
		clear(buffer)
		codes.at, codes.last = 0, 0
	})
	return l, err
}

// eachNumber visits the numbers of each page in order, and then ends the page.
func (b *Builder) eachNumber(l *Layout, visit func(page int, number uint64), endPage func(page int)) {
	groups, hasNext := slices.Clone(b.groups), make([]bool, len(b.groups))
	for i := range groups {
		_, hasNext[i] = groups[i].next()
	}
	for page := range l.Pages {
		end := uint64(page+1) * l.width()
		for i := range groups {
			g := &groups[i]
			if !g.isIndexed {
				visit(page, l.notIndexed(i))
			}
			for ; hasNext[i] && l.stored(fingerprint(g.last)) < end; _, hasNext[i] = g.next() {
				visit(page, l.numberOf(i, fingerprint(g.last)))
			}
		}
		endPage(page)
	}
}

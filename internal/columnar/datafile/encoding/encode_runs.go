package encoding

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// levels collects repetition or definition levels as Parquet's RLE runs.
type levels struct {
	runs  []byte
	level byte
	run   int
	total int
}

func (l *levels) reset() { *l = levels{runs: l.runs[:0]} }

func (l *levels) add(level byte, n int) {
	if level != l.level {
		l.endRun()
		l.level = level
	}
	l.run += n
}

func (l *levels) endRun() {
	if l.run > 0 {
		l.runs = append(binary.AppendUvarint(l.runs, uint64(l.run)<<1), l.level)
		l.total += l.run
		l.run = 0
	}
}

// replace changes one level to another, in the runs that have ended.
func (l *levels) replace(old, level byte) {
	for rest := l.runs; len(rest) > 0; {
		_, at := binary.Uvarint(rest)
		if rest[at] == old {
			rest[at] = level
		}
		rest = rest[at+1:]
	}
}

func (l *levels) appendTo(page []byte) []byte {
	l.endRun()
	return append(binary.LittleEndian.AppendUint32(page, uint32(len(l.runs))), l.runs...)
}

// appendIndexes encodes dictionary ids in whole bytes. Tighter packing would shift
// a repeated sequence of ids by a few bits each time, and hide it from zstd.
func appendIndexes(b []byte, ids []int32, entries int) []byte {
	width := max(1, (bits.Len(uint(entries-1))+7)/8)
	b = append(b, byte(8*width))
	runs, few := 1, len(ids)/4
	for i := 1; i < len(ids) && runs <= few; i++ {
		if ids[i] != ids[i-1] {
			runs++
		}
	}
	if runs <= few {
		for start, i := 0, 1; i <= len(ids); i++ {
			if i == len(ids) || ids[i] != ids[start] {
				b = binary.AppendUvarint(b, uint64(i-start)<<1)
				b = binary.LittleEndian.AppendUint32(b, uint32(ids[start]))[:len(b)+width]
				start = i
			}
		}
		return b
	}
	// Readers decode a packed run at once, so each is kept to a modest length.
	for part := range slices.Chunk(ids, 1<<15) {
		groups := (len(part) + 7) / 8
		b = binary.AppendUvarint(b, uint64(groups)<<1|1)
		start, size := len(b), groups*8*width
		b = slices.Grow(b, size+4)
		out := b[start : start+size+4]
		narrowIndexes(out, part, width)
		clear(out[len(part)*width:])
		b = b[:start+size]
	}
	return b
}

// narrowIndexes writes ids in some bytes each. It needs four more bytes of room than they take.
func narrowIndexes(out []byte, ids []int32, width int) {
	if width <= 2 { // Most are, and go four at a time.
		bits := 8 * uint(width)
		for ; len(ids) >= 4 && len(out) >= 8; ids, out = ids[4:], out[4*width:] {
			low, high := uint64(ids[0])|uint64(ids[1])<<(bits&31), uint64(ids[2])|uint64(ids[3])<<(bits&31)
			binary.LittleEndian.PutUint64(out, low|high<<(2*bits&63))
		}
	}
	for _, id := range ids {
		binary.LittleEndian.PutUint32(out, uint32(id))
		out = out[width:]
	}
}

const deltaBlock, deltaMiniblock = 128, 32

// appendDeltas encodes values as DELTA_BINARY_PACKED.
func appendDeltas(b []byte, values []int64) []byte {
	b = binary.AppendUvarint(binary.AppendUvarint(b, deltaBlock), deltaBlock/deltaMiniblock)
	b = binary.AppendVarint(binary.AppendUvarint(b, uint64(len(values))), values[0])
	previous := values[0]
	var deltas [deltaBlock]int64
	for block := range slices.Chunk(values[1:], deltaBlock) {
		for i, v := range block {
			deltas[i], previous = v-previous, v
		}
		least := slices.Min(deltas[:len(block)])
		for i := range block {
			deltas[i] -= least
		}
		clear(deltas[len(block):])
		b = binary.AppendVarint(b, least)
		widths := len(b)
		b = append(b, make([]byte, deltaBlock/deltaMiniblock)...)
		for start := 0; start < len(block); start += deltaMiniblock {
			miniblock := deltas[start : start+deltaMiniblock]
			var all uint64
			for _, d := range miniblock {
				all |= uint64(d)
			}
			width := (bits.Len64(all) + 7) / 8
			b[widths+start/deltaMiniblock] = byte(8 * width)
			for _, d := range miniblock {
				b = binary.LittleEndian.AppendUint64(b, uint64(d))[:len(b)+width]
			}
		}
	}
	return b
}

package otlpfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// readJSON finds the end of the next object by its brackets. Carriage returns are
// dropped, so that a file gives the same messages whichever line endings it has.
func (r *Reader) readJSON() (Message, error) {
	if err := r.skipToObject(); err != nil {
		return Message{Line: r.line}, err
	}
	m := Message{JSON: true, Line: r.line, inLines: true}
	r.message.Reset()
	var object brackets
	for {
		if _, err := r.in.Peek(1); err != nil {
			return m, cutShort(err)
		}
		piece, _ := r.in.Peek(r.in.Buffered())
		length, ended := object.follow(piece)
		for part := range bytes.SplitSeq(piece[:length], []byte("\r")) {
			r.message.Write(part)
		}
		r.line += bytes.Count(piece[:length], []byte("\n"))
		_, _ = r.in.Discard(length) // That much is buffered.
		switch {
		case r.message.Len() > MaxMessage:
			return m, ErrTooLarge
		case ended && object.quoted:
			return m, errCutShort
		case ended:
			m.Data = r.message.Bytes()
			return m, nil
		}
	}
}

// brackets follows the nesting of a JSON object that comes in pieces. An import passes each byte through it twice,
// so it does as little as it can for the bytes that mean nothing to it. BenchmarkReadJSON times it.
type brackets struct {
	depth           int
	quoted, escaped bool
}

var isPunctuation = [256]bool{'"': true, '\\': true, '{': true, '}': true, '[': true, ']': true, '\n': true}

// follow returns how much of a piece belongs to the object, and whether that is its end.
// The end of a line inside a string ends it too, and leaves quoted set.
func (s *brackets) follow(piece []byte) (length int, ended bool) {
	for i, b := range piece {
		switch {
		case !isPunctuation[b] && !s.escaped:
		case b == '\n' && s.quoted:
			return i, true
		case s.escaped:
			s.escaped = b == '\r' // A carriage return counts as absent.
		case b == '"':
			s.quoted = !s.quoted
		case s.quoted:
			s.escaped = b == '\\'
		case b == '{' || b == '[':
			s.depth++
		case b == '}' || b == ']':
			if s.depth--; s.depth == 0 {
				return i + 1, true
			}
		}
	}
	return len(piece), false
}

// skipToObject passes white space, NULs, byte-order marks, the separators of a JSON text sequence,
// and the punctuation of an array around the objects.
func (r *Reader) skipToObject() error {
	for skipped := 0; skipped <= MaxMessage; skipped++ {
		c, _, err := r.in.ReadRune()
		switch {
		case errors.Is(err, io.ErrUnexpectedEOF):
			return cutShort(err)
		case err != nil:
			return err
		case c == '{':
			return r.in.UnreadRune()
		case c == '\n':
			r.line++
		case !bytes.ContainsRune([]byte(" \t\r[],\uFEFF\x00\x1a\x1e"), c):
			return fmt.Errorf("is not OTLP JSON: %q stands where an object should begin", c)
		}
	}
	return ErrTooLarge
}

package otlpfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// A line feed is also the tag of a resource, and also a length of ten. What follows it tells which is meant.

// lookAhead holds a tag, a length of ten, and that many bytes; or a carriage return as a length, and that many.
const lookAhead = 1 + '\r'

// readBare reads a protobuf message with no length before it, one resource at a time, up to a line break or the end.
func (r *Reader) readBare() (Message, error) {
	r.line++
	m := Message{Line: r.line}
	r.message.Reset()
	for {
		lineEnded := r.passLineBreaks(beginsResource)
		if lineEnded && r.message.Len() > 0 {
			break
		}
		head, err := r.in.Peek(1 + binary.MaxVarintLen64)
		if len(head) == 0 && errors.Is(err, io.EOF) && r.message.Len() > 0 {
			break
		}
		if len(head) == 0 {
			return m, unlessEnd(err)
		}
		length, size := protowire.ConsumeVarint(head[1:])
		wanted := 1 + int64(size) + int64(min(length, MaxMessage))
		if head[0] != resourceTag || size < 0 {
			wanted = MaxMessage + 1 // The decoder will say what is wrong with the rest.
		}
		room := int64(MaxMessage + 1 - r.message.Len())
		if _, err := r.message.ReadFrom(io.LimitReader(r.in, min(wanted, room))); err != nil {
			return m, cutShort(err)
		}
		if r.message.Len() > MaxMessage {
			return m, ErrTooLarge
		}
	}
	m.Data = r.message.Bytes()
	return m, nil
}

// passLineBreaks reads the line breaks that come next, and stops at bytes that only look like one.
func (r *Reader) passLineBreaks(isData func(head []byte) bool) (passed bool) {
	for {
		head, _ := r.in.Peek(lookAhead) // A read error comes again with the message that it cuts.
		length := len(head) - len(bytes.TrimPrefix(head, []byte("\r")))
		if !bytes.HasPrefix(head[length:], []byte("\n")) || isData(head) {
			return passed
		}
		_, _ = r.in.Discard(length + 1) // That much is buffered.
		passed = true
	}
}

// beginsResource takes bytes that begin with a line break.
func beginsResource(head []byte) bool {
	const length = '\n'
	switch {
	case head[0] != resourceTag || len(head) == 1:
		return false
	case head[1] != length:
		return true
	}
	fits := func(s *shape) bool { return (&fitting{strict: true}).fit(head[:2+length], s, maxNesting) == nil }
	return len(head) >= 2+length && slices.ContainsFunc(requestShapes, fits)
}

// beginsShortFrame takes bytes that begin with a line break, and reports whether that is a message's length.
func beginsShortFrame(head []byte) bool {
	length := int(head[0])
	return len(head) > length && beginsProtobuf(head[1:], length)
}

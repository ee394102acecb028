package otlpfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/protobuf/encoding/protowire"
)

const (
	// window is how much of a file's beginning tells its form.
	window = 64 << 10
	// resourceTag begins every request in protobuf: field 1, with a length.
	resourceTag = '\n'
	frameSize   = 4
)

var (
	gzipMagic = []byte{0x1f, 0x8b}
	zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}
)

func isControl(b byte) bool { return b < ' ' && b != '\n' && b != '\r' && b != '\t' && b != 0x1e }

func isText(head []byte) bool { return !slices.ContainsFunc(head[:min(len(head), 256)], isControl) }

func isCompressed(head []byte) bool {
	return bytes.HasPrefix(head, gzipMagic) || bytes.HasPrefix(head, zstdMagic)
}

// toUTF8 decodes text as its byte-order mark says. It leaves UTF-8 as it is, even where that is invalid,
// since imports know a message by its bytes.
func toUTF8() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

func hasByteOrderMark(head []byte) bool {
	start := head[:min(len(head), utf8.UTFMax)]
	text, _, _ := transform.Bytes(toUTF8(), start)
	return !bytes.Equal(text, start)
}

// detect chooses how to read the file, and reads its first message.
func (r *Reader) detect() (Message, error) {
	if err := r.choose(); err != nil {
		return Message{Line: 1}, err
	}
	return r.read()
}

func (r *Reader) choose() error {
	if framed, err := r.passNULs(); framed || err != nil {
		return err
	}
	head, _ := r.in.Peek(len(zstdMagic))
	unpacked, err := r.decompressor(head, r.in, 0)
	if err != nil {
		return fmt.Errorf("cannot be decompressed: %w", cutShort(err))
	}
	if unpacked != nil {
		r.in = bufio.NewReaderSize(unpacked, window)
		if framed, err := r.passNULs(); framed || err != nil {
			return err
		}
	}
	head, _ = r.in.Peek(window) // It is not empty, and a read error comes again with the message that it cuts.
	switch {
	case beginsWithVarint(head):
		r.read, r.length = r.readFramed, r.readVarint
	case bytes.HasPrefix(head, []byte("{\x00")), bytes.HasPrefix(head, []byte("[\x00")):
		return errors.New("is UTF-16 without a byte-order mark; save it as UTF-8")
	case hasByteOrderMark(head):
		r.in = bufio.NewReaderSize(transform.NewReader(r.in, toUTF8()), window)
		fallthrough
	case head[0] == '{', isText(head):
		r.read, r.line = r.readJSON, 1
	case head[0] == resourceTag:
		r.read = r.readBare
	case head[0] < resourceTag:
		r.read = r.readFramed
	default:
		return errors.New("is not OTLP: neither JSON nor protobuf")
	}
	return nil
}

// passNULs reads the NULs at the beginning. A file that was truncated under its writer has as many as it once
// had bytes. But a frame's length begins with NULs too; if it is that, the reader is set to read frames.
func (r *Reader) passNULs() (framed bool, _ error) {
	var nuls int64
	head, err := r.in.Peek(window)
	for len(head) > 0 && head[0] == 0 {
		passed, _ := r.in.Discard(len(head) - len(bytes.TrimLeft(head, "\x00")))
		nuls += int64(passed)
		head, err = r.in.Peek(window)
	}
	if len(head) == 0 {
		return false, unlessEnd(err)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		// Peek reports an error only once. Keep it for the message that it cuts.
		head = bytes.Clone(head)
		r.in = bufio.NewReaderSize(io.MultiReader(bytes.NewReader(head), failing{err}), window)
	}
	kept, framed := framesNULs(nuls, head)
	if framed {
		r.read, r.nuls = r.readFramed, kept
	}
	return framed, nil
}

// unlessEnd words the error of a read that gave nothing. It leaves a clean end as it is.
func unlessEnd(err error) error {
	if errors.Is(err, io.EOF) {
		return io.EOF
	}
	return cutShort(err)
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

// framesNULs returns how many of the NULs before head belong to frames.
func framesNULs(nuls int64, head []byte) (kept int64, framed bool) {
	if nuls == 0 {
		return 0, false
	}
	// Four NULs are also an empty message. Those are kept, since imports know a message by all that precede it.
	if beginsFrame(nuls%frameSize, head) {
		return nuls, true
	}
	for kept := range min(nuls+1, frameSize) {
		if beginsFrame(kept, head) {
			return kept, true
		}
	}
	otherForm := isText(head) || isCompressed(head) || head[0] == '{'
	return nuls, !otherForm
}

// beginsFrame reports whether head, after some NULs, begins with a length and a message of that length.
func beginsFrame(nuls int64, head []byte) bool {
	var frame [frameSize]byte
	rest := head[copy(frame[nuls:], head):]
	length := int(binary.BigEndian.Uint32(frame[:]))
	switch {
	case length > MaxMessage, length > len(rest) && len(head) < window:
		return false
	case len(rest) > 0 && rest[0] == '{':
		if length > len(rest) {
			return rest[1] == '"' // The window holds only its beginning.
		}
		return jsontext.Value(rest[:length]).IsValid(lenient...)
	}
	return isCompressed(rest) || !isText(head) && beginsProtobuf(rest, length)
}

func beginsWithVarint(head []byte) bool {
	length, size := protowire.ConsumeVarint(head)
	// No request with a record is as short as the tag's value, so a bare message is never taken for a length.
	return size > 0 && length > resourceTag && length <= MaxMessage && !isText(head) &&
		beginsProtobuf(head[size:], int(length))
}

// beginsProtobuf reports whether head, as far as it goes, is a list of resources of a given length.
func beginsProtobuf(head []byte, length int) bool {
	at := 0
	for at < length && at+1 < len(head) {
		inner, size := protowire.ConsumeVarint(head[at+1:])
		if head[at] != resourceTag || size < 0 || inner > MaxMessage {
			return false
		}
		at += 1 + size + int(inner)
	}
	return at > 0 && at <= length
}

// Package otlpfile reads and writes files of OTLP requests, in the forms that the
// file and S3 exporters write. A Reader tells the form from the content:
//
//	JSON:     objects one after another, on one line each or many; UTF-8, or UTF-16 with a byte-order mark
//	framed:   messages, each after its length in four big-endian bytes; a message is
//	          protobuf or JSON, and may be compressed by itself
//	varint:   protobuf messages, each after its length as a varint
//	bare:     one protobuf message, or several with a line break after each
//
// Any of them may be inside gzip or zstd. JSON and frames may follow any number of NULs,
// and a line break may follow a frame.
// A Decoder then makes requests of the messages, in whichever spelling of OTLP they are.
package otlpfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// MaxMessage is the size limit of one request, after decompression.
const MaxMessage = 64 << 20

// ErrTooLarge refuses a message past the limit.
var ErrTooLarge = errors.New("the message is larger than the limit of 64 MiB")

// Message is one request, not yet decoded. Its data is valid until the next one is read.
type Message struct {
	Data []byte
	JSON bool
	// Line is where it begins in a JSON file; in the other forms it counts messages from 1.
	Line int

	inLines bool // Line is a line, and no message's number
}

// Reader reads one file's messages.
type Reader struct {
	in      *bufio.Reader
	read    func() (Message, error)
	length  func() (uint64, error) // of the next frame
	nuls    int64                  // that were read ahead, and begin the next frames
	line    int
	message bytes.Buffer
	inner   bytes.Buffer
	zstd    [2]*zstd.Decoder // for the file, and for its messages
}

// NewReader starts on a file. Close it after use.
func NewReader(file io.Reader) *Reader {
	r := &Reader{in: bufio.NewReaderSize(file, window)}
	r.read, r.length = r.detect, r.readFourBytes
	return r
}

// Close frees the decoders.
func (r *Reader) Close() {
	for _, decoder := range r.zstd {
		if decoder != nil {
			decoder.Close()
		}
	}
}

// Next returns the next message, or io.EOF. With any other error, Line is still set.
func (r *Reader) Next() (Message, error) { return r.read() }

// decompressor returns nil if data with this beginning is not compressed.
func (r *Reader) decompressor(head []byte, from io.Reader, level int) (_ io.Reader, err error) {
	switch {
	case bytes.HasPrefix(head, gzipMagic):
		return gzip.NewReader(from)
	case !bytes.HasPrefix(head, zstdMagic):
		return nil, nil
	case r.zstd[level] == nil:
		r.zstd[level], err = zstd.NewReader(from,
			zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(2*MaxMessage))
		return r.zstd[level], err
	}
	return r.zstd[level], r.zstd[level].Reset(from)
}

var errCutShort = errors.New("the message is cut short")

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return err
}

func readLimited(into *bytes.Buffer, from io.Reader) error {
	into.Reset()
	if n, err := into.ReadFrom(io.LimitReader(from, MaxMessage+1)); n <= MaxMessage {
		return cutShort(err)
	}
	return ErrTooLarge
}

func (r *Reader) readFourBytes() (uint64, error) {
	if r.nuls == 0 {
		r.passLineBreaks(func([]byte) bool { return false }) // Such a length would be past the limit.
	}
	var frame [frameSize]byte
	nuls := min(r.nuls, frameSize)
	r.nuls -= nuls
	_, err := io.ReadFull(r.in, frame[nuls:])
	if nuls > 0 {
		err = cutShort(err)
	}
	return uint64(binary.BigEndian.Uint32(frame[:])), err
}

func (r *Reader) readVarint() (uint64, error) {
	r.passLineBreaks(beginsShortFrame)
	return binary.ReadUvarint(r.in)
}

func (r *Reader) readFramed() (Message, error) {
	r.line++
	m := Message{Line: r.line}
	length, err := r.length()
	if err != nil {
		return m, unlessEnd(err)
	}
	if length > MaxMessage {
		return m, ErrTooLarge
	}
	r.message.Reset()
	if _, err := io.CopyN(&r.message, r.in, int64(length)); err != nil {
		return m, cutShort(err)
	}
	m.Data = r.message.Bytes()
	unpacked, err := r.decompressor(m.Data, bytes.NewReader(m.Data), 1)
	if err == nil && unpacked != nil {
		err = readLimited(&r.inner, unpacked)
		m.Data = r.inner.Bytes()
	}
	m.JSON = bytes.HasPrefix(m.Data, []byte("{"))
	return m, cutShort(err)
}

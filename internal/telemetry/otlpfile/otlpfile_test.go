package otlpfile_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/otlpfile"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func read(file []byte) ([]*request.Request, error) {
	requests, _, err := readAndTell(file)
	return requests, err
}

func readAndTell(file []byte) (requests []*request.Request, leftOut []string, _ error) {
	reader, decoder := otlpfile.NewReader(bytes.NewReader(file)), otlpfile.Decoder{}
	decoder.LeftOut = func(line int, what string) { leftOut = append(leftOut, fmt.Sprintf("%d: %s", line, what)) }
	defer reader.Close()
	for {
		m, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return requests, leftOut, nil
		}
		var r *request.Request
		if err == nil {
			r, err = decoder.Decode(m)
		}
		if err != nil {
			return requests, leftOut, fmt.Errorf("%d: %w", m.LineOf(err), err)
		}
		requests = append(requests, r)
	}
}

func framed(message []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(message))), message...)
}

func zstded(data []byte) []byte { return zstd.EncodeTo(nil, data) }

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = w.Write(data)
	_ = w.Close()
	return packed.Bytes()
}

func forms(r *request.Request) map[string][]byte {
	binaryForm, _ := r.Proto()
	line, _ := r.JSON()
	var pretty bytes.Buffer
	_ = json.Indent(&pretty, line, "", "  ")
	utf16 := func(order unicode.Endianness) []byte {
		data, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes(line)
		return data
	}
	return map[string][]byte{
		"bare":                   binaryForm,
		"framed":                 framed(binaryForm),
		"after a varint":         protowire.AppendBytes(nil, binaryForm),
		"JSON in frames":         framed(line),
		"pretty":                 pretty.Bytes(),
		"a text sequence":        slices.Concat([]byte("\x1e"), line, []byte("\n")),
		"bare in gzip":           gzipped(binaryForm),
		"framed in zstd":         zstded(framed(binaryForm)),
		"zstd in frames":         framed(zstded(binaryForm)),
		"JSON in zstd in frames": framed(zstded(line)),
		"JSON in gzip":           gzipped(line),
		"blank lines":            slices.Concat([]byte("\n\n"), line, []byte("\n\n")),
		"in an array":            slices.Concat([]byte("["), line, []byte("]")),
		"BOM and CRLF":           []byte("\uFEFF" + strings.ReplaceAll(pretty.String(), "\n", "\r\n")),
		"UTF-16LE":               utf16(unicode.LittleEndian),
		"UTF-16BE":               utf16(unicode.BigEndian),
	}
}

func TestEveryFormGivesTheSameRecords(t *testing.T) {
	for _, signal := range request.Signals {
		r := sample.NewShop(1).Next(signal, 5)
		for name, file := range forms(r) {
			got, err := read(file)
			require.NoError(t, err, name)
			require.Equal(t, sample.Records(r), sample.Records(got...), name)
		}
	}
}

func TestNULsAtTheBeginningMakeNoDifference(t *testing.T) {
	for _, records := range []int{1, 300} {
		r := sample.NewShop(1).Next(request.Logs, records)
		want := sample.Records(r)
		for name, file := range forms(r) {
			if strings.HasPrefix(name, "UTF-16") || name == "after a varint" || name == "bare" {
				continue // No collector writes these to a file that is rotated.
			}
			for _, nuls := range []int{4, 5, 6, 7, 70_001} {
				got, err := read(append(make([]byte, nuls), file...))
				require.NoError(t, err, "%s after %d", name, nuls)
				require.Equal(t, want, sample.Records(got...), "%s after %d", name, nuls)
			}
		}
	}
}

// A length may look like the first byte of another form, such as a brace.
func TestAMessageOfAnyLengthIsFound(t *testing.T) {
	for length := range 600 {
		r := request.New(request.Logs)
		at := r.AppendScope("", "")
		at.AppendEmpty()
		at.Log.SetTimestamp(1)
		at.Log.Body().SetStr(strings.Repeat("x", length))
		data, _ := r.Proto()
		line, _ := r.JSON()
		for _, one := range [][]byte{protowire.AppendBytes(nil, data), framed(data), framed(line), data} {
			got, err := read(slices.Concat(one, one))
			require.NoError(t, err, length)
			require.Equal(t, sample.Records(r, r), sample.Records(got...), length)
		}
	}
}

// An import knows a message by all that precede it, so the messages of a file must never change.
func TestEmptyFramesStayMessages(t *testing.T) {
	data, _ := sample.NewShop(1).Next(request.Logs, 5).Proto()
	got, err := read(slices.Concat(framed(nil), framed(nil), framed(data)))
	require.NoError(t, err)
	require.Len(t, got, 3)
}

// An import knows a message by its bytes, so those must be the same in every encoding.
func TestAnEncodingChangesNoMessage(t *testing.T) {
	const message = `{"resourceLogs":[],"text":"é😀"}`
	invalid := strings.Replace(message, "é", "\xe9", 1)
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("[" + message + "]\x1a")
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(message)
	for file, want := range map[string]string{
		message: message, "\uFEFF" + message: message, little: message, big: message,
		string(gzipped([]byte(little))): message, invalid: invalid, "\uFEFF" + invalid: invalid,
	} {
		reader := otlpfile.NewReader(strings.NewReader(file))
		m, err := reader.Next()
		require.NoError(t, err, "%q", file)
		require.Equal(t, want, string(m.Data), "%q", file)
		_, err = reader.Next()
		require.ErrorIs(t, err, io.EOF, "%q", file)
	}
}

func TestUTF16WithoutItsMarkIsRefusedByName(t *testing.T) {
	for _, text := range []string{`{"resourceLogs":[]}`, `[{"resourceLogs":[]}]`} {
		file, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().Bytes([]byte(text))
		_, err := read(file)
		require.EqualError(t, err, "1: is UTF-16 without a byte-order mark; save it as UTF-8")
	}
}

func TestACompressedFileThatIsCutShortKeepsItsWholeMessages(t *testing.T) {
	line, _ := sample.NewShop(1).Next(request.Logs, 1).JSON()
	file := gzipped(append(line, '\n'))
	got, err := read(file[:len(file)-4])
	require.ErrorContains(t, err, "2: the message is cut short")
	require.Len(t, got, 1)
}

func TestABrokenMessageIsPlacedAndThoseBeforeItAreKept(t *testing.T) {
	line, _ := sample.NewShop(1).Next(request.Logs, 1).JSON()
	good := string(line) + "\n\n"
	for file, want := range map[string]string{
		good + string(line[:50]):                   "3: the message is cut short",
		good + `{"resourceLogs":[{} {}]}` + good:   "3: is not valid JSON",
		good + `{"level":"info"}`:                  "3: is not OTLP JSON",
		good + "plain words":                       "3: is not OTLP JSON",
		string(framed(line)) + "\x00\x00\x00\x09x": "2: the message is cut short",
	} {
		got, err := read([]byte(file))
		require.ErrorContains(t, err, want)
		require.Len(t, got, 1)
	}
}

func TestAMessagePastTheLimitIsRefused(t *testing.T) {
	bomb := zstded(append([]byte{'\n', 0}, make([]byte, otlpfile.MaxMessage)...))
	for _, file := range [][]byte{{5, 0, 0, 0}, bomb, framed(bomb)} {
		_, err := read(file)
		require.ErrorIs(t, err, otlpfile.ErrTooLarge)
	}
}

func TestEndlessNestingIsRefusedBeforeItIsDecoded(t *testing.T) {
	var message []byte
	wrap := func(fields ...protowire.Number) {
		for _, field := range fields {
			message = protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), message)
		}
	}
	for range 2000 {
		wrap(1, 5) // an array in a value
	}
	wrap(5, 2, 2, 1) // as a log's body
	_, err := (&otlpfile.Decoder{Signal: new(request.Logs)}).Decode(otlpfile.Message{Data: message})
	require.ErrorIs(t, err, request.ErrTooDeep)
}

func FuzzRead(f *testing.F) {
	for _, signal := range request.Signals {
		first := func(r *request.Record) bool { return r.Changed < request.RecordLevel }
		for _, file := range forms(sample.NewShop(1).Next(signal, 1).Filter(first)) {
			f.Add(file[:min(len(file), 2000)])
		}
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		requests, _ := read(file)
		for _, r := range requests {
			data, err := r.Proto()
			require.NoError(t, err)
			again, err := request.FromProto(r.Signal, data)
			require.NoError(t, err, "what import accepts must also come back from a journal")
			require.Equal(t, r.Records(), again.Records())
		}
	})
}

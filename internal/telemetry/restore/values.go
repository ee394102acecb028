package restore

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/xpdata"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

var errMismatch = errors.New("the restore columns do not fit the row; was it changed by another engine?")

// letters decodes values from their text and the letters that tell their types. It keeps its first error.
type letters struct {
	left    string          // the letters not yet used
	dropped request.Dropped // the counts that follow a record's letters
	err     error
}

func (l *letters) fail(err error) {
	if l.err == nil && err != nil {
		l.err = fmt.Errorf("%w (%w)", errMismatch, err)
	}
}

func (l *letters) next() byte {
	if l.left == "" {
		l.fail(errors.New("a value has no type"))
		return rows.EmptyLetter
	}
	letter := l.left[0] | ('a' - 'A')
	l.left = l.left[1:]
	return letter
}

// topLevel counts the values that some letters describe. Capitals describe the scalars inside a value.
func topLevel(types string) (n int) {
	for i := range len(types) {
		if types[i] >= 'a' {
			n++
		}
	}
	return n
}

func (l *letters) value(into pcommon.Value, text string) {
	letter := l.next()
	switch letter {
	case rows.StringLetter:
		into.SetStr(strings.Clone(text))
	case rows.IntLetter:
		n, err := strconv.ParseInt(text, 10, 64)
		into.SetInt(n)
		l.fail(err)
	case rows.DoubleLetter:
		f, err := strconv.ParseFloat(text, 64)
		into.SetDouble(f)
		l.fail(err)
	case rows.BoolLetter:
		into.SetBool(text == "true")
	case rows.BytesLetter:
		data, err := base64.StdEncoding.DecodeString(text)
		into.SetEmptyBytes().FromRaw(data)
		l.fail(err)
	case rows.JSONLetter:
		l.json(into, tokens(text))
	case rows.EmptyLetter:
	default:
		l.fail(fmt.Errorf("unknown type %c", letter))
	}
}

func tokens(text string) *json.Decoder {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decoder
}

func (l *letters) token(from *json.Decoder) json.Token {
	token, err := from.Token()
	l.fail(err)
	return token
}

func (l *letters) json(into pcommon.Value, from *json.Decoder) {
	token := l.token(from)
	switch token {
	case json.Delim('{'):
		l.members(into.SetEmptyMap(), from)
	case json.Delim('['):
		items := into.SetEmptySlice()
		for l.err == nil && from.More() {
			l.json(items.AppendEmpty(), from)
		}
		l.token(from)
	default:
		l.value(into, fmt.Sprint(token))
	}
}

func (l *letters) members(into pcommon.Map, from *json.Decoder) {
	var members xpdata.MapBuilder
	for l.err == nil && from.More() {
		key := fmt.Sprint(l.token(from))
		l.json(members.AppendEmpty(key), from)
	}
	members.UnsafeIntoMap(into)
	l.token(from)
}

func (l *letters) object(into pcommon.Map, text json.RawMessage) {
	if len(text) > len("{}") {
		from := tokens(string(text))
		l.token(from)
		l.members(into, from)
	}
}

type entry struct{ key, text string }

func sizeOf(entries []entry) (size int) {
	for _, e := range entries {
		size += len(e.key) + len(e.text)
	}
	return size
}

// attributes fills a map. Like members, it uses a MapBuilder, since a Map searches all its keys
// for each one that is put. The builder needs distinct keys, and no level is stored with a key twice.
func (l *letters) attributes(into pcommon.Map, entries []entry) {
	if len(entries) == 0 {
		return
	}
	var attributes xpdata.MapBuilder
	attributes.EnsureCapacity(len(entries))
	for _, e := range entries {
		l.value(attributes.AppendEmpty(strings.Clone(e.key)), e.text)
	}
	attributes.UnsafeIntoMap(into)
}

// item has the members of an event, a link and an exemplar.
type item struct {
	Name, TraceID, SpanID, TraceState string
	TimeUnixNano                      uint64 `json:",string"`
	Flags                             uint32
	Value, Attributes                 json.RawMessage
}

func (l *letters) item(text string) (it item) {
	l.fail(json.Unmarshal([]byte(text), &it))
	return it
}

// id decodes a trace's or span's id. An empty text gives zeros.
func (l *letters) id(into []byte, text string) []byte {
	if len(text) == 2*len(into) {
		_, err := hex.Decode(into, []byte(text))
		l.fail(err)
	} else if text != "" {
		l.fail(fmt.Errorf("%q is no id", text))
	}
	return into
}

func (l *letters) traceID(text string) [16]byte { return [16]byte(l.id(make([]byte, 16), text)) }
func (l *letters) spanID(text string) [8]byte   { return [8]byte(l.id(make([]byte, 8), text)) }

// enum reads a name as pdata prints it, or digits.
func enum[E interface {
	~int32
	String() string
}](text string) E {
	for e := E(0); e.String() != ""; e++ {
		if e.String() == text {
			return e
		}
	}
	n, _ := strconv.ParseInt(text, 10, 32)
	return E(n)
}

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

// decoder reads values from their text and the letters that tell their types. It keeps its first error.
type decoder struct {
	left    string          // the letters not yet used
	dropped request.Dropped // the counts that follow a record's letters
	err     error
}

func (d *decoder) fail(err error) {
	if d.err == nil && err != nil {
		d.err = fmt.Errorf("%w (%w)", errMismatch, err)
	}
}

func (d *decoder) next() byte {
	if d.left == "" {
		d.fail(errors.New("a value has no type"))
		return rows.EmptyLetter
	}
	letter := d.left[0] | ('a' - 'A')
	d.left = d.left[1:]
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

func (d *decoder) value(into pcommon.Value, text string) {
	letter := d.next()
	switch letter {
	case rows.StringLetter:
		into.SetStr(strings.Clone(text))
	case rows.IntLetter:
		n, err := strconv.ParseInt(text, 10, 64)
		into.SetInt(n)
		d.fail(err)
	case rows.DoubleLetter:
		f, err := strconv.ParseFloat(text, 64)
		into.SetDouble(f)
		d.fail(err)
	case rows.BoolLetter:
		into.SetBool(text == "true")
	case rows.BytesLetter:
		data, err := base64.StdEncoding.DecodeString(text)
		into.SetEmptyBytes().FromRaw(data)
		d.fail(err)
	case rows.JSONLetter:
		d.json(into, tokens(text))
	case rows.EmptyLetter:
	default:
		d.fail(fmt.Errorf("unknown type %c", letter))
	}
}

func tokens(text string) *json.Decoder {
	from := json.NewDecoder(strings.NewReader(text))
	from.UseNumber()
	return from
}

func (d *decoder) token(from *json.Decoder) json.Token {
	token, err := from.Token()
	d.fail(err)
	return token
}

func (d *decoder) json(into pcommon.Value, from *json.Decoder) {
	token := d.token(from)
	switch token {
	case json.Delim('{'):
		d.members(into.SetEmptyMap(), from)
	case json.Delim('['):
		items := into.SetEmptySlice()
		for d.err == nil && from.More() {
			d.json(items.AppendEmpty(), from)
		}
		d.token(from)
	default:
		d.value(into, fmt.Sprint(token))
	}
}

func (d *decoder) members(into pcommon.Map, from *json.Decoder) {
	var members xpdata.MapBuilder
	for d.err == nil && from.More() {
		key := fmt.Sprint(d.token(from))
		d.json(members.AppendEmpty(key), from)
	}
	members.UnsafeIntoMap(into)
	d.token(from)
}

func (d *decoder) object(into pcommon.Map, text json.RawMessage) {
	if len(text) > len("{}") {
		from := tokens(string(text))
		d.token(from)
		d.members(into, from)
	}
}

func sizeOf(entries []Attribute) (size int) {
	for _, e := range entries {
		size += len(e.Key) + len(e.Text)
	}
	return size
}

// attributes fills a map. Like members, it uses a MapBuilder, since a Map searches all its keys
// for each one that is put. The builder needs distinct keys, and no level is stored with a key twice.
func (d *decoder) attributes(into pcommon.Map, entries []Attribute) {
	if len(entries) == 0 {
		return
	}
	var attributes xpdata.MapBuilder
	attributes.EnsureCapacity(len(entries))
	for _, e := range entries {
		d.value(attributes.AppendEmpty(strings.Clone(e.Key)), e.Text)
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

func (d *decoder) item(text string) (it item) {
	d.fail(json.Unmarshal([]byte(text), &it))
	return it
}

// id decodes a trace's or span's id. An empty text gives zeros.
func (d *decoder) id(into []byte, text string) []byte {
	if len(text) == 2*len(into) {
		_, err := hex.Decode(into, []byte(text))
		d.fail(err)
	} else if text != "" {
		d.fail(fmt.Errorf("%q is no id", text))
	}
	return into
}

func (d *decoder) traceID(text string) [16]byte { return [16]byte(d.id(make([]byte, 16), text)) }
func (d *decoder) spanID(text string) [8]byte   { return [8]byte(d.id(make([]byte, 8), text)) }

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

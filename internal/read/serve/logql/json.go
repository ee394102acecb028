package logql

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const jsonError = "JSONParserErr"

// jsonReader reads the JSON in a line. The texts that it gives are parts of the line, unless they have escapes.
type jsonReader struct {
	jsontext.Decoder
	line   string
	source strings.Reader
	path   []string
}

var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// json returns a reader at the start of the line.
func (e *Entry) json() *jsonReader {
	if e.reader == nil {
		e.reader = &jsonReader{}
	}
	r := e.reader
	r.line, r.path = e.Line, r.path[:0]
	r.source.Reset(e.Line)
	r.Reset(&r.source, lenient...)
	return r
}

// text reads a value. It gives a string without its quotes, nothing for null, and any other as it is written.
func (r *jsonReader) text() (string, error) {
	value, err := r.ReadValue()
	if err != nil || value.Kind() == 'n' {
		return "", err
	}
	end := int(r.InputOffset())
	written := r.line[end-len(value) : end]
	switch {
	case value.Kind() != '"':
		return written, nil
	case !strings.Contains(written, `\`):
		return written[1 : len(written)-1], nil
	}
	unquoted, _ := jsontext.AppendUnquote(nil, value) // It replaces what is not Unicode, and fails at nothing else.
	return string(unquoted), nil
}

var errNoObject = errors.New("no object")

// members calls a function with each key of the object that follows. That must read the value.
func (r *jsonReader) members(read func(key string) error) error {
	if token, err := r.ReadToken(); err != nil || token.Kind() != '{' {
		return errNoObject
	}
	for r.PeekKind() != '}' {
		key, err := r.text()
		if err == nil {
			err = read(key)
		}
		if err != nil {
			return err
		}
	}
	_, err := r.ReadToken()
	return err
}

// readObject lets a function add the labels of a line that is one object. For any other line it takes them back.
func (e *Entry) readObject(read func(*jsonReader) error) (isObject bool) {
	if before := len(e.Labels); strings.HasPrefix(strings.TrimLeft(e.Line, " \t\r\n"), "{") {
		if r := e.json(); read(r) == nil {
			if _, err := r.ReadToken(); errors.Is(err, io.EOF) {
				return true
			}
		}
		e.Labels, e.byName = e.Labels[:before], nil
	}
	e.fail(jsonError, "the line is no JSON object")
	return false
}

// longestName keeps a line with long keys and many members under them from giving far more text than it has.
const longestName = 1024

// addMembers makes a label of each member of an object. The names of nested objects are joined with "_".
// Arrays and nulls give none. Added, if set, is told the keys that lead to each new label.
func (r *jsonReader) addMembers(e *Entry, prefix string, added func(path []string)) error {
	depth := len(r.path)
	return r.members(func(key string) error {
		name := prefix + strings.TrimSpace(key)
		r.path = append(r.path[:depth], key)
		switch r.PeekKind() {
		case '{':
			if len(name) < longestName {
				return r.addMembers(e, name+"_", added)
			}
			e.fail(jsonError, "the name of a nested member is too long for a label")
			return r.SkipValue()
		case '[':
			return r.SkipValue()
		}
		value, err := r.text()
		before := len(e.Labels)
		if e.addParsed(LabelName(name), value); added != nil && len(e.Labels) > before {
			added(r.path)
		}
		return err
	})
}

func (p *parser) json(l *Logs) stage {
	wanted := p.parameters()
	if wanted == nil {
		return l.parser(Parsers{JSON: true}, func(e *Entry) {
			e.readObject(func(r *jsonReader) error { return r.addMembers(e, "", nil) })
		})
	}
	var paths [][]any
	for _, one := range wanted {
		paths = append(paths, p.jsonPath(one.source))
	}
	return l.parser(Parsers{JSON: true, Verbatim: true}, func(e *Entry) {
		for i, path := range paths {
			value, err := e.json().at(path)
			if err != nil {
				e.fail(jsonError, "the line is no JSON object or array")
				return
			}
			e.addParsed(wanted[i].name, value)
		}
	})
}

// pathStep is a key after a dot, a key in brackets, or an index.
var pathStep = regexp.MustCompile(`^(?:\.([^.\[\]"\s]+)|\.?\[\s*(?:("(?:\\.|[^"\\])*")|(\d{1,9}))\s*\])`)

// jsonPath returns the keys and indexes of a path such as servers[0]["host name"].port.
func (p *parser) jsonPath(text string) (path []any) {
	for rest := "." + strings.TrimSpace(text); rest != ""; {
		step := pathStep.FindStringSubmatch(rest)
		switch {
		case step == nil:
			p.fail(`the path %.100q of json is wrong; write it as in a.b[0]["c d"]`, text)
			return nil
		case step[1] != "":
			path = append(path, step[1])
		case step[2] != "":
			path = append(path, unquote(step[2]))
		default:
			index, _ := strconv.Atoi(step[3])
			path = append(path, index)
		}
		rest = rest[len(step[0]):]
	}
	return path
}

// at returns the text at the end of a path, or nothing if the path leads nowhere.
func (r *jsonReader) at(path []any) (string, error) {
	if kind := r.PeekKind(); kind != '{' && kind != '[' {
		return "", errNoObject
	}
	for _, step := range path {
		if isFound, err := r.enter(step); !isFound || err != nil {
			return "", err
		}
	}
	return r.text()
}

// enter moves to a key's member or an index's item, in the value that follows.
func (r *jsonReader) enter(step any) (isFound bool, _ error) {
	token, err := r.ReadToken()
	kind := token.Kind()
	if kind != '{' && kind != '[' {
		return false, err
	}
	for index := 0; err == nil && r.PeekKind() != '}' && r.PeekKind() != ']'; index++ {
		if isFound = step == index; kind == '{' {
			var key string
			key, err = r.text()
			isFound = step == key
		}
		if isFound || err != nil {
			return isFound, err
		}
		err = r.SkipValue()
	}
	return false, err
}

// packedLine is the key under which Promtail's stage "pack" keeps the line.
const packedLine = "_entry"

// unpack takes a packed line out of its object, and makes labels of the other strings there.
func (p *parser) unpack(l *Logs) stage {
	s := l.parser(Parsers{JSON: true}, func(e *Entry) {
		before, line, isPacked := len(e.Labels), "", false
		isObject := e.readObject(func(r *jsonReader) error {
			return r.members(func(key string) error {
				isString := r.PeekKind() == '"'
				value, err := r.text()
				if isString && key == packedLine {
					line, isPacked = value, true
				} else if isString {
					e.addParsed(LabelName(key), value)
				}
				return err
			})
		})
		if isObject && isPacked {
			e.Line = line
		} else if isObject {
			e.Labels, e.byName = e.Labels[:before], nil
		}
	})
	s.onlyAdds, l.changesLine = false, true
	return s
}

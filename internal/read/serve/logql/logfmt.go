package logql

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// logfmt is that stage, with its flags and parameters.
type logfmt struct {
	isStrict, keepsEmpty bool
	wanted               []parameter
}

func (p *parser) logfmt(l *Logs) stage {
	var f logfmt
	for strings.HasPrefix(p.peek(), "--") {
		switch flag := p.next(); flag {
		case "--strict":
			f.isStrict = true
		case "--keep-empty":
			f.keepsEmpty = true
		default:
			p.refuse("the flag %.50s of logfmt", flag)
		}
	}
	f.wanted = p.parameters()
	s := l.parser(Parsers{Logfmt: true}, f.parse)
	s.neverFails = !f.isStrict
	return s
}

// parse goes on after a word that is no pair, as Loki does. The logfmt libraries stop there.
func (f logfmt) parse(e *Entry) {
	for at := skip(e.Line, 0, isSpace); at < len(e.Line); at = skip(e.Line, at, isSpace) {
		key, value, length := pairOf(e.Line[at:])
		switch {
		case length > 0:
			f.add(e, key, value)
			at += length
		case f.isStrict:
			e.fail("LogfmtParserErr", fmt.Sprintf("the word at byte %d is no key with a value", at+1))
			return
		default:
			at = skip(e.Line, at, func(b byte) bool { return !isSpace(b) })
		}
	}
}

func (f logfmt) add(e *Entry, key, value string) {
	if value == "" && !f.keepsEmpty {
		return
	}
	name := LabelName(key)
	if f.wanted == nil {
		e.add(Label{parsedName(name), value, Parsed})
	}
	for _, one := range f.wanted {
		if one.source == key || one.source == name {
			e.add(Label{parsedName(one.name), value, Parsed})
		}
	}
}

func isSpace(b byte) bool { return b == ' ' || b == '\t' || b == '\n' || b == '\r' || b == '\f' }
func isBare(b byte) bool  { return b != '=' && b != '"' && !isSpace(b) }

// skip returns the first place from some place on whose byte does not pass a test.
func skip(text string, at int, passes func(byte) bool) int {
	for at < len(text) && passes(text[at]) {
		at++
	}
	return at
}

// pairOf reads a key that stands alone, or has a bare or a quoted value. The length is zero for anything else.
func pairOf(text string) (key, value string, length int) {
	end := skip(text, 0, isBare)
	if key = text[:end]; key == "" {
		return "", "", 0
	}
	start := end + 1
	if strings.HasPrefix(text[end:], `="`) {
		for end = start + 1; end < len(text); end++ {
			switch text[end] {
			case '"':
				return key, unquote(text[start : end+1]), end + 1
			case '\\':
				end++
			}
		}
		return "", "", 0
	}
	if strings.HasPrefix(text[end:], "=") {
		end = skip(text, start, isBare)
		value = text[start:end]
	}
	if end < len(text) && !isSpace(text[end]) {
		return "", "", 0
	}
	return key, value, end
}

var rawControls = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`)

// unquote reads the escapes of JSON or of Go. A value with others, such as a Windows path, stays as it was written.
func unquote(quoted string) string {
	if strings.Contains(quoted, `\`) {
		escaped, value := rawControls.Replace(quoted), ""
		if json.Unmarshal([]byte(escaped), &value) == nil {
			return value
		}
		if value, err := strconv.Unquote(escaped); err == nil {
			return value
		}
	}
	return quoted[1 : len(quoted)-1]
}

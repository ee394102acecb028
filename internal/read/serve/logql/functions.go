package logql

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/url"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"text/template"
	"unicode"
	"unicode/utf8"
)

// functions are those of Loki's templates. Where one takes a text, that comes last, so that it can be piped in.
func (f *formatter) functions() template.FuncMap {
	all := template.FuncMap{
		"__line__": func() string { return f.entry.Line },
		"lower":    strings.ToLower, "upper": strings.ToUpper, "title": title, "trim": strings.TrimSpace,
		"trimAll":    func(cut, text string) string { return f.trimming(strings.Trim)(text, cut) },
		"trimPrefix": func(prefix, text string) string { return strings.TrimPrefix(text, prefix) },
		"trimSuffix": func(suffix, text string) string { return strings.TrimSuffix(text, suffix) },
		"contains":   func(part, text string) bool { return strings.Contains(text, part) },
		"hasPrefix":  func(prefix, text string) bool { return strings.HasPrefix(text, prefix) },
		"hasSuffix":  func(suffix, text string) bool { return strings.HasSuffix(text, suffix) },
		"replace":    func(old, with, text string) string { return f.replace(text, old, with, -1) },
		"trunc":      truncate, "substr": substring, "repeat": f.repeat, "indent": f.indent,
		"nindent":   func(spaces int, text string) string { return "\n" + f.indent(spaces, text) },
		"alignLeft": f.alignLeft, "alignRight": f.alignRight, "default": orDefault, "fromJson": fromJSON,
		"b64enc":    func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) },
		"b64dec":    fromBase64,
		"urlencode": url.QueryEscape, "urldecode": url.QueryUnescape,
		"count": f.count, "regexReplaceAll": f.replacing(true), "regexReplaceAllLiteral": f.replacing(false),

		// These older ones take the text first.
		"ToLower": strings.ToLower, "ToUpper": strings.ToUpper, "Replace": f.replace, "Trim": f.trimming(strings.Trim),
		"TrimLeft": f.trimming(strings.TrimLeft), "TrimRight": f.trimming(strings.TrimRight),
		"TrimPrefix": strings.TrimPrefix, "TrimSuffix": strings.TrimSuffix, "TrimSpace": strings.TrimSpace,

		// Package template has these too, but would not pay for them.
		"print": fmt.Sprint, "println": fmt.Sprintln, "printf": f.printf,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	}
	maps.Copy(all, numberFunctions)
	maps.Copy(all, f.timeFunctions())
	return all
}

func title(text string) string {
	isInWord := false
	return strings.Map(func(r rune) rune {
		if !isInWord {
			r = unicode.ToTitle(r)
		}
		isInWord = unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_'
		return r
	}, text)
}

// workPerByte is how many steps of a search cost as much as one byte of text.
const workPerByte = 128

// trimming pays for looking each character up among those to cut.
func (f *formatter) trimming(trim func(text, cut string) string) func(text, cut string) string {
	return func(text, cut string) string {
		f.pay(len(text) * len(cut) / workPerByte)
		return trim(text, cut)
	}
}

func (f *formatter) replace(text, old, with string, most int) string {
	f.afford(strings.Count(text, old), len(with))
	return strings.Replace(text, old, with, most)
}

// truncate keeps so many characters of the start, or for a negative number of the end.
func truncate(count int, text string) string {
	if count < 0 {
		return substring(utf8.RuneCountInString(text)+count, -1, text)
	}
	return substring(0, count, text)
}

// substring goes by characters. A negative end is that of the text.
func substring(start, end int, text string) string {
	characters := []rune(text)
	if end < 0 || end > len(characters) {
		end = len(characters)
	}
	return string(characters[min(max(start, 0), end):end])
}

func (f *formatter) repeat(count int, text string) string {
	f.afford(count, len(text))
	return strings.Repeat(text, max(count, 0))
}

func (f *formatter) indent(spaces int, text string) string {
	margin := f.repeat(spaces, " ")
	return margin + f.replace(text, "\n", "\n"+margin, -1)
}

func (f *formatter) alignLeft(width int, text string) string {
	if width < 0 {
		return text
	}
	return truncate(width, text) + f.repeat(width-utf8.RuneCountInString(text), " ")
}

func (f *formatter) alignRight(width int, text string) string {
	if width < 0 {
		return text
	}
	length := utf8.RuneCountInString(text)
	return f.repeat(width-length, " ") + substring(length-width, -1, text)
}

func orDefault(fallback any, given ...any) any {
	if len(given) > 0 {
		if isSet, _ := template.IsTrue(given[0]); isSet {
			return given[0]
		}
	}
	return fallback
}

// fromJSON gives nothing for a text that is not JSON.
func fromJSON(text string) (value any) {
	_ = json.Unmarshal([]byte(text), &value)
	return value
}

func fromBase64(text string) (string, error) {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
	return string(decoded), err
}

var (
	// verbOptions are what stands between a percent sign and its verb.
	verbOptions = regexp.MustCompile(`%(?:[-+# .*\d]|\[[^\]]*\])*`)
	anyDigits   = regexp.MustCompile(`\d+`)
)

// printf allows for the worst: that each verb takes the largest argument, and pads each of its items.
func (f *formatter) printf(format string, arguments ...any) string {
	var largest, widest, widths float64
	items := 1.0
	for _, argument := range arguments {
		value := reflect.ValueOf(argument)
		size := float64(sizeOf(value, f.bytes))
		switch largest = max(largest, size); {
		case value.CanInt() || value.CanUint():
			widest = max(widest, math.Abs(toFloat(argument)))
		case value.Kind() == reflect.Map || value.Kind() == reflect.Slice:
			items = max(items, size)
		case value.Kind() == reflect.Struct || value.Kind() == reflect.Pointer:
			const itemsOfZone = 2000 // Some verbs print the fields of a time, and so the rules of its zone.
			items, largest = max(items, itemsOfZone), max(largest, itemsOfZone)
		}
	}
	verbs := verbOptions.FindAllString(format, -1)
	for _, options := range verbs {
		widths += widest * float64(strings.Count(options, "*"))
		for _, digits := range anyDigits.FindAllString(options, -1) {
			width, _ := strconv.ParseFloat(digits, 64)
			widths += width
		}
	}
	f.afford(1, int(min(float64(len(verbs))*largest+widths*items, math.MaxInt32)))
	return fmt.Sprintf(format, arguments...)
}

package logql

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// anyToken is a comment, a string, a name, a number with its unit, a flag, an operator, or any other character.
var anyToken = regexp.MustCompile(
	`#.*|"(?:\\.|[^"\\])*"|` + "`[^`]*`" + `|[A-Za-z_]\w*|-?\.?\d[\w.µ]*|--[\w-]+|[|!][=~>]|=[=~]|[<>]=|\S`)

var isName = regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString

// tokens is a query that is being read. After the first error it has no more tokens, so every loop over it ends.
type tokens struct {
	left []string
	err  error
}

func tokensOf(text string) tokens {
	isComment := func(token string) bool { return strings.HasPrefix(token, "#") }
	return tokens{left: slices.DeleteFunc(anyToken.FindAllString(text, -1), isComment)}
}

// peek returns the next token, or "" at the end.
func (t *tokens) peek() string {
	if len(t.left) == 0 {
		return ""
	}
	return t.left[0]
}

func (t *tokens) next() string {
	token := t.peek()
	t.left = t.left[min(1, len(t.left)):]
	return token
}

// take moves past the next token if it is one of some.
func (t *tokens) take(wanted ...string) bool {
	isWanted := slices.Contains(wanted, t.peek())
	if isWanted {
		t.next()
	}
	return isWanted
}

func (t *tokens) fail(format string, arguments ...any) {
	if t.err == nil {
		t.left, t.err = nil, fmt.Errorf(format, arguments...)
	}
}

func (t *tokens) failToFind(wanted string) {
	if len(t.left) == 0 {
		t.fail("the query ends where %s should follow", wanted)
	}
	t.fail("the query has %.50q where %s should stand", t.peek(), wanted)
}

const supported = "selectors, line filters, label filters, json, logfmt, drop, count_over_time, rate and sum by"

func (t *tokens) refuse(what string, arguments ...any) {
	t.fail("%s is not supported; this server has %s", fmt.Sprintf(what, arguments...), supported)
}

func (t *tokens) expect(token string) {
	if !t.take(token) {
		t.failToFind(token)
	}
}

func (t *tokens) name() string {
	if !isName(t.peek()) {
		t.failToFind("a label's name")
	}
	return t.next()
}

func (t *tokens) atString() bool {
	token := t.peek()
	return len(token) > 1 && (token[0] == '"' || token[0] == '`')
}

func (t *tokens) text() string {
	if t.peek() == "ip" {
		t.refuse("ip()")
	}
	if !t.atString() {
		t.failToFind("a string in quotes")
	}
	token := t.next()
	text, err := strconv.Unquote(token)
	if err != nil {
		t.fail("the string %.50s has an unknown escape; double the backslash, or use `backticks`", token)
	}
	return text
}

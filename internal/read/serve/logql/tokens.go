package logql

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// anyToken is a comment, a string, a name, a number with its unit, a flag, an operator, or any other character.
var anyToken = regexp.MustCompile(`#.*|"(?:\\.|[^"\\])*"|` + "`[^`]*`" +
	`|[A-Za-z_:][\w:]*|\.?\d(?:[eE][+-]\d|[\w.µ])*|--[a-z][\w-]*|[|!][=~>]|=[=~]|[<>]=|\S`)

var isName = regexp.MustCompile(`^[A-Za-z_:][\w:]*$`).MatchString

// tokens is a query that is being read. After the first error it has no more tokens, so every loop over it ends.
type tokens struct {
	left []string
	err  error
}

func tokensOf(text string) tokens {
	isComment := func(token string) bool { return strings.HasPrefix(token, "#") }
	return tokens{left: slices.DeleteFunc(anyToken.FindAllString(text, -1), isComment)}
}

// ahead returns the token that follows so many others, or "" at the end.
func (t *tokens) ahead(others int) string {
	if others >= len(t.left) {
		return ""
	}
	return t.left[others]
}

func (t *tokens) peek() string { return t.ahead(0) }

// keyword returns the next token in lower case, since a keyword may be in any.
func (t *tokens) keyword() string { return strings.ToLower(t.peek()) }

func (t *tokens) next() string {
	token := t.peek()
	t.left = t.left[min(1, len(t.left)):]
	return token
}

// take moves past the next token if it is one of some.
func (t *tokens) take(wanted ...string) bool {
	isWanted := slices.Contains(wanted, t.keyword())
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

func (t *tokens) refuse(what string, arguments ...any) {
	t.fail("%s is not supported", fmt.Sprintf(what, arguments...))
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

// names reads a list in parentheses, and returns it in order.
func (t *tokens) names() (names []string) {
	t.expect("(")
	for more := true; more && t.peek() != ")"; more = t.take(",") {
		names = append(names, t.name())
	}
	t.expect(")")
	slices.Sort(names)
	return slices.Compact(names)
}

func (t *tokens) atString() bool {
	token := t.peek()
	return len(token) > 1 && (token[0] == '"' || token[0] == '`')
}

func (t *tokens) text() string {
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

// atNumber reports whether a number follows so many other tokens. It may have a sign and a unit.
func (t *tokens) atNumber(others int) bool {
	if sign := t.ahead(others); sign == "-" || sign == "+" {
		others++
	}
	token := strings.TrimPrefix(t.ahead(others), ".")
	return token != "" && '0' <= token[0] && token[0] <= '9'
}

// sign reads one if there is any, and returns 1 or -1.
func (t *tokens) sign() float64 {
	if t.take("-") {
		return -1
	}
	t.take("+")
	return 1
}

func (t *tokens) number() float64 {
	sign := t.sign()
	number, err := readLiteral(t.peek())
	if err != nil || !t.atNumber(0) {
		t.failToFind("a number")
	}
	t.next()
	return sign * number
}

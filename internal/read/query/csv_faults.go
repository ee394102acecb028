package query

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// This file words what is wrong with a CSV file: the line, the cause, and the option that mends it.

func (f *csvFile) fault(line int, format string, arguments ...any) error {
	return fmt.Errorf("%s, line %d: %s", f.name, line, fmt.Sprintf(format, arguments...))
}

// find returns a column's first value for which a condition holds. The line is 0 if there is none.
func (f *csvFile) find(ctx context.Context, column, condition string) (value string, line int, _ error) {
	const ask = "SELECT n::VARCHAR, value FROM %s WHERE %s LIMIT 1"
	found, err := f.session.texts(ctx, fmt.Sprintf(ask, f.values(column), condition))
	if len(found) == 0 {
		return "", 0, err
	}
	row, _ := strconv.Atoi(found[0])
	return found[1], f.lineWith(ctx, found[1], f.skip+choose(f.hasHeader, 1, 0)+row), err
}

// lineWith corrects a count of rows, which falls behind at blank lines and at values of several lines.
func (f *csvFile) lineWith(ctx context.Context, text string, earliest int) int {
	const ask = "SELECT n FROM %s WHERE n >= ? AND contains(line, ?) LIMIT 1"
	line := earliest
	_ = f.session.conn.QueryRowContext(ctx, fmt.Sprintf(ask, f.lines()), earliest, text).Scan(&line) // Or it stays.
	return line
}

var (
	faultyLine   = regexp.MustCompile(`CSV Error on Line: (\d+)\s+Original Line: ([^\r\n]*)`)
	faultyCount  = regexp.MustCompile(`Expected Number of Columns: (\d+) Found: (\d+)`)
	faultyValue  = regexp.MustCompile(`Error when converting column .*`)
	faultyCoding = regexp.MustCompile(`(?i)file is not \S+ encoded|does not support the encoding`)
)

// explain shortens an error of DuckDB, which fills a screen with options that mostly lose rows.
func (f *csvFile) explain(ctx context.Context, err error) error {
	text, where, line := err.Error(), f.name, 0
	if found := faultyLine.FindStringSubmatch(text); found != nil {
		line, _ = strconv.Atoi(found[1])
		if !faultyCoding.MatchString(text) { // That error quotes another line than it counts.
			line = f.lineWith(ctx, found[2], line)
		}
		where += fmt.Sprint(", line ", line)
	}
	var cause string
	switch counts := faultyCount.FindStringSubmatch(text); {
	case counts != nil:
		expected, _ := strconv.Atoi(counts[1])
		found, _ := strconv.Atoi(counts[2])
		cause = f.explainCount(line, expected, found)
	case faultyCoding.MatchString(text) && f.options.has("encoding"):
		cause = "it cannot be read in that encoding. DuckDB reads utf-8, utf-16 and latin-1; save any other as UTF-8"
	case faultyCoding.MatchString(text):
		cause = "the text is not UTF-8. Add ?encoding=latin-1 or ?encoding=utf-16, or save the file as UTF-8"
	case strings.Contains(text, "unterminated quote"):
		cause = `a quote is not closed where its value ends. Mend the line, or add ?quote= if " is ordinary text`
	case strings.Contains(text, "reached an invalid state"):
		cause = "its lines do not all end in the same way, or a quote is out of place. Add ?strict_mode=false"
	case strings.Contains(text, "Maximum line size"):
		cause = "the line is too long. Add ?max_line_size= with a number of bytes"
	case faultyValue.MatchString(text):
		cause = faultyValue.FindString(text) + ". Change ?types=, or the option that gives the value's format"
	default:
		cause = firstLine(err).Error()
	}
	return fmt.Errorf("%s: %s", where, cause)
}

func (f *csvFile) explainCount(line, expected, found int) string {
	if found < expected {
		return fmt.Sprintf("it has only %d of %d values. "+
			"Mend the line, or add ?null_padding=true to fill it with nulls", found, expected)
	}
	cause := fmt.Sprintf("it has more values than the %d of line %d. ", expected, f.skip+1)
	if expected == 1 || line == f.skip+2 {
		cause += fmt.Sprintf("If it is the header, add ?skip=%d. ", line-1)
	}
	return cause + "Put a value that holds the delimiter in quotes, " +
		"name another delimiter with ?delim=, or add ?ignore_errors=true to leave out such lines"
}

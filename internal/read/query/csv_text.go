package query

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// These patterns only decide whether to refuse a column. No value is ever read by them.
const (
	// digits has no leading zero, which marks a code, and no more than one decimal separator, unlike a version.
	digits = `(0|[1-9]\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3}|[1-9]\d{0,2}([.'’\pZ]\d{3})+)([.,]\d+)?([eE][-+]?\d+)?`
	// numberAsPrinted also has the signs, brackets and currencies of a spreadsheet.
	numberAsPrinted = `[-+−(]?(\p{Sc}\pZ?)?[-−]?` + digits + `(\pZ?[\p{Sc}%])?[-)]?`
	month           = `(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\pL*\.?`
	dateAsPrinted   = `(\d\d?/\d\d?/\d\d(\d\d)?|\d\d?[-.]\d\d?[-.](19|20)\d\d|\d{4}-\d\d-\d\d|` +
		`\d\d?[- ]` + month + `[- ]\d\d(\d\d)?|` + month + ` \d\d?,? \d{4})(,?[ T]\d\d?:\d\d.*)?`
)

// lookalike is a type whose columns DuckDB leaves as text if one value is written in a way that it does not expect.
type lookalike struct {
	plural, pattern, sqlType string
	// mend returns the advice for such a value.
	mend func(value string) string
}

var lookalikes = []lookalike{
	{"numbers", numberAsPrinted, "DOUBLE", mendNumber},
	{"dates", dateAsPrinted, naiveType, mendDate},
}

// checkText refuses a text column that holds numbers or dates, since max, < and order by would go by the alphabet.
func (l *csvLoad) checkText(ctx context.Context, columns []csvColumn) error {
	if l.given.has("all_varchar", "columns", "auto_type_candidates") || strings.HasPrefix(l.given["types"], "[") {
		return nil
	}
	var typed []string
	if l.given.has("types") {
		var err error
		if typed, err = l.texts(ctx, "SELECT lower(unnest("+keysOf(l.given["types"])+"))"); err != nil {
			return firstLine(err)
		}
	}
	for _, c := range columns {
		if c.Type != textType || slices.Contains(typed, strings.ToLower(c.Name)) {
			continue
		}
		for _, kind := range lookalikes {
			if err := l.checkLookalike(ctx, c.Name, kind); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *csvLoad) checkLookalike(ctx context.Context, column string, kind lookalike) error {
	if isLike, err := l.looksLike(ctx, column, kind); !isLike {
		return err
	}
	for _, f := range l.files {
		if indexOfColumn(f.columns, column) < 0 {
			continue
		}
		value, line, err := f.find(ctx, column, "value <> '' AND try_cast(value AS "+kind.sqlType+") IS NULL")
		if err != nil {
			return err
		}
		if line == 0 {
			continue
		}
		mend := "If it means no value, add ?nullstr=" + value + "."
		if regexp.MustCompile("^(" + kind.pattern + ")$").MatchString(value) {
			mend = kind.mend(value)
		}
		return f.fault(line, "%q would make column %s text, though it holds %s. %s "+
			"To keep the text, add ?types={%s: 'VARCHAR'}", value, column, kind.plural, mend, dialect.Literal(column))
	}
	return nil
}

// looksLike reports whether all of a column's values are of a kind, but for a few words such as n/a.
// Any other value with a digit shows a column of codes or of prose, and so ends the search at once.
func (l *csvLoad) looksLike(ctx context.Context, column string, kind lookalike) (isLike bool, _ error) {
	values := fmt.Sprintf(`(SELECT trim(%s) AS value, regexp_full_match(value, %s) AS fits FROM %s WHERE value <> '')`,
		"t."+dialect.Identifier(column), dialect.Literal(kind.pattern), l.table+" AS t")
	const others = `SELECT value FROM %s WHERE NOT fits AND regexp_matches(value, '[1-9]|0\d') LIMIT 1`
	if found, err := l.texts(ctx, fmt.Sprintf(others, values)); err != nil || len(found) > 0 {
		return false, err
	}
	const ask = `SELECT coalesce(bool_or(fits) AND
		(count_if(fits) > count_if(NOT fits) OR count(DISTINCT value) FILTER (NOT fits) = 1), false) FROM `
	err := l.conn.QueryRowContext(ctx, ask+values).Scan(&isLike)
	return isLike, err
}

var (
	onlySeparators = regexp.MustCompile(`^[-+]?[\d.,'’ ]+$`)
	// groupedByCommas also matches 1,220, which could be a fraction.
	groupedByCommas = regexp.MustCompile(`,\d{3}(\.\d+)?$`)
	otherGrouping   = regexp.MustCompile(`([.' ])\d{3}(?:[.,]|$)`)
)

func mendNumber(value string) string {
	const decimalComma = "decimal_separator=,"
	grouping := otherGrouping.FindStringSubmatch(value)
	switch {
	case !onlySeparators.MatchString(value) || strings.Contains(value, "’"):
		return "Save the file with plain numbers, or convert the text in SQL."
	case groupedByCommas.MatchString(value) && strings.Contains(value, "."):
		return "Add ?thousands=, to read it."
	case groupedByCommas.MatchString(value):
		return "Add ?thousands=, or ?" + decimalComma + " to read it."
	case grouping == nil:
		return "Add ?" + decimalComma + " to read it."
	}
	thousands := choose(grouping[1] == ".", ".", dialect.Literal(grouping[1]))
	if thousands == "." || strings.Contains(value, ",") {
		thousands += "&" + decimalComma
	}
	return "Add ?thousands=" + thousands + " to read it."
}

func mendDate(value string) string {
	if strings.Contains(value, ":") {
		return "Give the format of all its values, as in ?timestampformat=%m/%d/%Y %H:%M."
	}
	return "Give the format of all its values, as in ?dateformat=%m/%d/%Y or ?dateformat=%d %b %Y."
}

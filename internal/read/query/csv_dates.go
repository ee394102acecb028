package query

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

// datedColumn is a column that DuckDB would read with a format that it has guessed.
type datedColumn struct {
	*csvFile
	column string
}

// dateOrder matches the date in a format that does not begin with a year of four digits.
var dateOrder = regexp.MustCompile(`^%[dmy](.)%[dm].%([dyY])(.*)$`)

// settleDates gives all files the one order of day, month and year that fits every value. By itself, DuckDB takes the
// first order that fits, and takes it anew for each file.
func (l *csvLoad) settleDates(ctx context.Context) error {
	if err := l.settleFormat(ctx, "dateformat", "DATE"); err != nil {
		return err
	}
	return l.settleFormat(ctx, "timestampformat", naiveType, zonedType)
}

func (l *csvLoad) settleFormat(ctx context.Context, option string, types ...string) error {
	if l.given.has(option) {
		return nil
	}
	var columns []datedColumn
	var formats []string
	for _, f := range l.files {
		guess := f.guessed[option]
		if guess != "" {
			f.options[option] = dialect.Literal(guess)
		}
		for _, c := range f.columns {
			if slices.Contains(types, c.Type) && dateOrder.MatchString(guess) {
				columns, formats = append(columns, datedColumn{f, c.Name}), append(formats, inEachOrder(guess)...)
			}
		}
	}
	slices.Sort(formats)
	formats = slices.Compact(formats)
	var err error
	for _, c := range columns {
		if formats, err = c.fitting(ctx, formats, option); err != nil {
			return err
		}
	}
	for _, c := range columns {
		if err := c.checkOneMeaning(ctx, formats, option); err != nil {
			return err
		}
		c.options[option] = dialect.Literal(formats[0])
	}
	return nil
}

// inEachOrder returns a format that matches dateOrder, and those that could be mistaken for it.
func inEachOrder(format string) (formats []string) {
	parts := dateOrder.FindStringSubmatch(format)
	orders := []string{"%m-%d-%Y", "%d-%m-%Y"}
	if parts[2] != "Y" {
		orders = []string{"%m-%d-%y", "%d-%m-%y", "%y-%m-%d"}
	}
	for _, order := range orders {
		formats = append(formats, strings.ReplaceAll(order, "-", parts[1])+parts[3])
	}
	return formats
}

// needsFormat holds for a value that does not begin with its year.
const needsFormat = `NOT regexp_matches(value, '^\d{4}')`

func parsedAs(format string) string { return "try_strptime(value, " + dialect.Literal(format) + ")" }

// fitting returns the formats that fit all of the column's values, and fails if there is none.
func (c datedColumn) fitting(ctx context.Context, formats []string, option string) (fit []string, _ error) {
	var misfit error
	for _, format := range formats {
		value, line, err := c.find(ctx, c.column, needsFormat+" AND "+parsedAs(format)+" IS NULL")
		switch {
		case err != nil:
			return nil, err
		case line == 0:
			fit = append(fit, format)
		default:
			misfit = c.fault(line, "%q in column %s is not written like the dates before it, which fit %s. "+
				"Attach the files separately, each with its ?%s=", value, c.column, format, option)
		}
	}
	return fit, choose(len(fit) == 0, misfit, nil)
}

// checkOneMeaning fails if the formats give different times for any of the column's values.
func (c datedColumn) checkOneMeaning(ctx context.Context, formats []string, option string) error {
	if len(formats) == 1 {
		return nil
	}
	var readings, choices []string
	for _, format := range formats {
		readings, choices = append(readings, parsedAs(format)), append(choices, "?"+option+"="+format)
	}
	value, line, err := c.find(ctx, c.column, "list_unique(["+strings.Join(readings, ", ")+"]) > 1")
	if line == 0 {
		return err
	}
	return c.fault(line, "%q in column %s can mean more than one date. Add %s",
		value, c.column, strings.Join(choices, " or "))
}

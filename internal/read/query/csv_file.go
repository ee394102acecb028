package query

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const textType = "VARCHAR"

// csvFile is one file, and how it is to be read.
type csvFile struct {
	session *Session
	name    string // for messages
	path    string // as SQL
	options CSVOptions

	skip      int    // the lines above the table
	firstLine string // of the table
	csvLayout
}

// csvLayout is what DuckDB finds in a file.
type csvLayout struct {
	delimiter, escape string
	hasHeader         bool
	columns           []csvColumn
	// guessed holds its choice of dateformat and timestampformat.
	guessed map[string]string
}

type csvColumn struct {
	Name, Type string
	hasValues  bool
}

func indexOfColumn(columns []csvColumn, name string) int {
	return slices.IndexFunc(columns, func(c csvColumn) bool { return strings.EqualFold(c.Name, name) })
}

func (f *csvFile) isEmpty() bool { return f.firstLine == "" }

// csvDefaults keep DuckDB from taking a row that begins with # for a comment, and the rows between two apostrophes
// for one value. All rows decide on a column's type, since the odd one out may be the last.
var csvDefaults = CSVOptions{"comment": "''", "quote": `'"'`, "sample_size": "-1", "hive_partitioning": "false"}

// inspect finds out how to read the file, and checks that every line of it fits.
func (f *csvFile) inspect(ctx context.Context, given CSVOptions) error {
	f.options = csvDefaults.with(given)
	if columns := given["columns"]; columns != "" { // DuckDB tells the layout only if it may still look at the file.
		f.options = f.options.with(CSVOptions{"columns": "", "names": keysOf(columns), "types": columns})
	}
	if given["auto_detect"] == "false" {
		f.options = CSVOptions{"header": "false", "delim": "','"}.with(f.options)
	}
	for _, step := range []func(context.Context) error{f.findFirstLine, f.findLayout, f.countValues} {
		if err := step(ctx); err != nil {
			return f.explain(ctx, err)
		}
	}
	if given.has("header", "names", "columns", "null_padding") {
		return nil
	}
	return f.checkHeader(ctx)
}

// findFirstLine always sets skip. Otherwise DuckDB would skip all lines before one that has a value too many.
// It passes over blank lines, since DuckDB would take the first of them for the header.
func (f *csvFile) findFirstLine(ctx context.Context) error {
	ask := fmt.Sprintf("SELECT (n - 1)::VARCHAR, line FROM %s WHERE n > %s::BIGINT AND trim(line) <> '' LIMIT 1",
		f.lines(), cmp.Or(f.options["skip"], "0"))
	found, err := f.session.texts(ctx, ask)
	if len(found) > 0 {
		f.skip, _ = strconv.Atoi(found[0])
		f.firstLine, f.options["skip"] = found[1], found[0]
	}
	return err
}

// findLayout asks DuckDB for the delimiter and the columns. If one line does not fit the others, DuckDB fails without
// naming it, or settles for one column. It is then asked to overlook more and more, so that reading finds the fault.
func (f *csvFile) findLayout(ctx context.Context) error {
	leniencies := []CSVOptions{nil, {"ignore_errors": "true"}, {"ignore_errors": "true", "strict_mode": "false"}}
	if !strings.Contains(f.firstLine, `"`) {
		leniencies = append(leniencies, CSVOptions{"ignore_errors": "true", "quote": "''", "escape": "''"})
	}
	var found *csvLayout
	var firstErr error
	for i, leniency := range leniencies {
		layout, err := f.sniff(ctx, f.options.with(leniency))
		firstErr = cmp.Or(firstErr, err)
		// Of the answers with one column, the first is the worst: it may have a delimiter that the file lacks.
		if err == nil && (found == nil || i == 1 || len(layout.columns) > 1) {
			found = layout
		}
		if found != nil && len(found.columns) > 1 {
			break
		}
	}
	if found == nil {
		return firstErr
	}
	f.csvLayout = *found
	escape := dialect.Literal(f.escape)
	if f.escape == "(empty)" {
		escape = cmp.Or(f.options["escape"], f.options["quote"])
	}
	f.options = f.options.with(CSVOptions{
		"delim": dialect.Literal(f.delimiter), "escape": escape, "header": strconv.FormatBool(f.hasHeader),
		// The columns now say all that these did.
		"auto_detect": "false", "names": "", "types": "", "all_varchar": "", "normalize_names": "", "union_by_name": "",
	})
	return nil
}

func (f *csvFile) sniff(ctx context.Context, options CSVOptions) (*csvLayout, error) {
	const ask = `SELECT Delimiter, Escape, HasHeader, to_json(Columns)::VARCHAR,
		coalesce(DateFormat, ''), coalesce(TimestampFormat, '') FROM `
	var l csvLayout
	var columns, date, timestamp string
	call := options.with(CSVOptions{"auto_detect": ""}).call("sniff_csv", f.path)
	row := f.session.conn.QueryRowContext(ctx, ask+call)
	if err := row.Scan(&l.delimiter, &l.escape, &l.hasHeader, &columns, &date, &timestamp); err != nil {
		return nil, err
	}
	l.guessed = map[string]string{"dateformat": date, "timestampformat": timestamp}
	return &l, json.Unmarshal([]byte(columns), &l.columns)
}

// countValues reads every line. DuckDB calls a column without values text, which must not count against other files.
func (f *csvFile) countValues(ctx context.Context) error {
	counts, err := f.session.texts(ctx, "SELECT count(COLUMNS(*))::VARCHAR FROM "+f.rowsAsText())
	if err != nil {
		return err
	}
	for i := range f.columns {
		f.columns[i].hasValues = counts[i] != "0"
	}
	return nil
}

var isMadeUpName = regexp.MustCompile(`^column\d+$`).MatchString

// checkHeader refuses a header that leaves values without a name, as a title does that a spreadsheet has padded with
// delimiters. The first column may have no name, since pandas writes its index so.
func (f *csvFile) checkHeader(ctx context.Context) error {
	for i, c := range slices.Backward(f.columns) {
		if !f.hasHeader || i == 0 || !c.hasValues || !isMadeUpName(c.Name) || strings.Contains(f.firstLine, c.Name) {
			continue
		}
		_, line, err := f.find(ctx, c.Name, "value IS NOT NULL")
		if err != nil {
			return err
		}
		return f.fault(f.skip+1, "column %d has no name. If the header is on line %d, add ?skip=%d; "+
			"if this line is the header, add ?header=true", i+1, line, line-1)
	}
	return nil
}

// rows returns what follows FROM to read the file.
func (f *csvFile) rows() string { return f.read(func(c csvColumn) string { return c.Type }) }

func (f *csvFile) rowsAsText() string { return f.read(func(csvColumn) string { return textType }) }

func (f *csvFile) read(typeOf func(csvColumn) string) string {
	var columns []string
	for _, c := range f.columns {
		columns = append(columns, dialect.Literal(c.Name)+": "+dialect.Literal(typeOf(c)))
	}
	return f.options.with(CSVOptions{"columns": "{" + strings.Join(columns, ", ") + "}"}).call("read_csv", f.path)
}

// values returns what follows FROM to read one column's text as value, with the row's number as n.
func (f *csvFile) values(column string) string {
	const values = "(SELECT row_number() OVER () AS n, trim(%s) AS value FROM %s)"
	return fmt.Sprintf(values, dialect.Identifier(column), f.rowsAsText())
}

// lines returns what follows FROM to read each line whole, with its number as n.
func (f *csvFile) lines() string {
	whole := CSVOptions{
		"auto_detect": "false", "header": "false", "columns": "{'line': 'VARCHAR'}", "delim": "chr(1)", "quote": "''",
		"escape": "''", "strict_mode": "false", "ignore_errors": "true", "hive_partitioning": "false",
		"encoding": f.options["encoding"], "compression": f.options["compression"],
		"max_line_size": f.options["max_line_size"],
	}
	return "(SELECT row_number() OVER () AS n, line FROM " + whole.call("read_csv", f.path) + ")"
}

package logql

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const templateLine = `n=7 path="/a b/é" j="{\"l\":[{\"q\":1},{\"q\":2}]}" t=1772366400123`

var expansions = map[string]string{
	`{{.app}}{{.missing}} {{__line__ | trunc 3}} {{index . "n"}} {{$.n}}`: "shop n=7 7 7",

	`{{.path | upper}} {{lower "AB"}} {{title "ab c-d"}} {{trim " a "}}`:                   "/A B/É ab Ab C-D a",
	`{{trimAll "/é" .path}} {{trimPrefix "/" .path}} {{trimSuffix "é" .path}}`:             "a b a b/é /a b/",
	`{{ToUpper "a"}}{{Replace "aaa" "a" "b" 2}}{{TrimLeft "xyz" "yx"}}{{Trim "-a-" "-"}}`:  "Abbaza",
	`{{.path | replace "/" "_"}} {{trunc -1 .path}} {{substr 1 2 .path}}{{trunc 9 "b"}}`:   "_a b_é é ab",
	`{{repeat 2 "ab"}}{{nindent 1 "a\nb"}}`:                                                "abab\n a\n b",
	`{{alignLeft 3 "é"}}|{{alignRight 3 "é"}}|{{alignLeft 1 "ab"}}{{alignRight 1 "ab"}}`:   "é  |  é|ab",
	`{{.missing | default "-"}}{{default "-" .n}}`:                                         "-7",
	`{{if and (contains "a b" .path) (hasPrefix "/" .path) (eq .n "7")}}y{{else}}n{{end}}`: "y",
	`{{range $i, $e := (fromJson .j).l}}{{$i}}:{{$e.q}} {{end}}{{range 2}}{{.}}{{end}}`:    "0:1 1:2 01",
	`{{range fromJson "x"}}a{{else}}none{{end}}`:                                           "none",
	`{{b64enc "a"}} {{b64dec "YQ"}}`:                                                       "YQ== a",
	`{{urlencode .path}} {{urldecode "a%20b"}}`:                                            "%2Fa+b%2F%C3%A9 a b",
	`{{count "/|b" .path}} {{regexReplaceAll "(a) (b)" .path "${2}$1"}}`:                   "3 /ba/é",
	`{{regexReplaceAllLiteral "[a-z]" .path "$1"}}`:                                        "/$1 $1/é",
	`{{printf "%-3s|%5.1f|%*d" .n 2.25 2 1}}`:                                              "7  |  2.2| 1",

	`{{add .n 1 2}} {{sub .n 9}} {{mul .n 2}} {{div .n 2}} {{mod .n 4}} {{max 1 .n}} {{min 1 .n}}`: "10 -2 14 3 3 7 1",
	`{{addf 0.1 0.2}} {{subf .n 0.5}} {{mulf .n 1.1}}`:                                             "0.3 6.5 7.7",
	`{{divf .n 2}} {{maxf 7.5 .n}} {{minf 7.5 .n}}`:                                                "3.5 7.5 7",
	`{{ceil 1.1}} {{floor "1.9"}} {{round 1.256 2}} {{round -1.5 0}}`:                              "2 1 1.26 -2",
	`{{int "8"}} {{float64 "x"}} {{if gt (int .n) 5}}big{{end}}`:                                   "8 0 big",
	`{{bytes "2KiB"}} {{duration "1m30s"}} {{duration_seconds "250ms"}}`:                           "2048 90 0.25",

	`{{__timestamp__ | date "15:04"}} {{__timestamp__ | unixEpochNanos}}`:               "11:00 1772362800000000005",
	`{{unixToTime .t | unixEpochMillis}} {{(unixToTime "20513").Format "Jan 2"}}`:       "1772366400123 Mar 1",
	`{{toDate "2006-01-02" "1970-01-02" | unixEpoch}} {{gt now.Year 2000}}`:             "86400 true",
	`{{toDateInZone "2006-01-02" "Asia/Tokyo" "2026-03-01" | date "2006-01-02 15:04"}}`: "2026-02-28 15:00",
}

func format(t *testing.T, template, line string) *Entry {
	q, err := Parse("{} | logfmt | line_format `" + template + "`")
	require.NoError(t, err, template)
	e := &Entry{}
	e.Reset(line, nil)
	require.True(t, q.Logs.Process(e))
	return e
}

func TestTemplateFunctions(t *testing.T) {
	for template, want := range expansions {
		got := apply(t, "{} | logfmt | line_format `"+template+"` | keep __error__", templateLine)
		require.Equal(t, "«"+want+"»", got, template)
	}
	require.Empty(t, format(t, "", "line").Line)
}

func TestAFailedTemplateLeavesTheLine(t *testing.T) {
	for template, want := range map[string]string{
		`{{div 1 0}}`: "division by zero", `{{divf 1 0}}`: "division by zero", `{{bytes "x"}}`: "invalid syntax",
		`{{unixToTime "1"}}`: "no Unix time", `{{count "(" ""}}`: "missing closing )", `{{trunc "a" "b"}}`: "integer",
		`{{toDateInZone "" "localtime" ""}}`:          "no time zone",
		`{{toDateInZone "" "../../../etc/hosts" ""}}`: "no time zone",
	} {
		e := format(t, template, "line")
		require.Equal(t, "line", e.Line)
		require.Equal(t, templateError, e.Fault())
		require.Contains(t, e.Labels.Get(DetailsLabel), want, template)
	}
}

func TestATemplateCannotReadTheServersZone(t *testing.T) {
	for _, template := range []string{
		`{{now.Local}}`, `{{with now}}{{.Local}}{{end}}`, `{{with now}}{{if true}}{{.Local.Location}}{{end}}{{end}}`,
	} {
		_, err := Parse("{} | line_format `" + template + "`")
		require.ErrorContains(t, err, "time zone", template)
	}
	require.Equal(t, "ab", format(t, `{{with .x}}{{.}}{{end}}{{.Local}}`, "x=a Local=b").Line)
}

func TestATemplateIsBounded(t *testing.T) {
	const large = `{{$a := repeat 100000 "a"}}`
	for _, template := range []string{
		`{{repeat 9000000000 "a"}}`, `{{indent 9000000000 "a"}}`, `{{indent 50000 (repeat 50000 "\n")}}`,
		`{{alignLeft 9000000000 ""}}`, `{{alignRight 9000000000 ""}}`,
		`{{printf (repeat 9000 "%999999[1]d") 1}}`, `{{printf (repeat 9000 "%[1]*[1]d") 999999}}`,
		`{{printf "%999999v" (fromJson (print "[" (repeat 9000 "1,") "1]"))}}`, `{{printf "%999999d" now}}`,
		`{{range 9000000000}}{{end}}`, `{{range 999}}{{range 999}}{{range 999}}{{end}}{{end}}{{end}}`,
		`{{$a := "a"}}{{range 99}}{{$a = print $a $a}}{{end}}`,
		`{{"a"` + strings.Repeat(" | b64enc", 200) + `}}`, `{{"\\"` + strings.Repeat(" | js", 200) + `}}`,
		`{{$t := unixToTime "20513"}}{{$t := $t.AddDate 0 0 21}}{{"2"` + strings.Repeat(" | $t.Format", 99) + `}}`,
		large + `{{replace "" $a $a}}`, large + `{{printf (repeat 9000 "%[1]s") $a}}`,
		large + `{{regexReplaceAll "a+" $a (repeat 9000 "$0")}}`, large + `{{regexReplaceAllLiteral "" $a $a}}`,
		large + `{{count "a*b|a" $a}}`, large + `{{count (repeat 99 "a{999}") $a}}`, large + `{{trimAll $a $a}}`,
		large + `{{range 999}}{{$a}}{{end}}`, large + `{{range 999}}{{if contains "b" $a}}{{end}}{{end}}`,
		large + `{{print` + strings.Repeat(" $a", 9000) + `}}`,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		e := format(t, template, "line")
		runtime.ReadMemStats(&after)
		require.Regexp(t, "too (much|many|large)", e.Labels.Get(DetailsLabel), "%.100s", template)
		// Most of this is for the race detector, under which package regexp keeps losing its buffers.
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(512<<20), "%.100s", template)
	}
}

func TestEachLogHasAnAllowanceThatGrowsWithIt(t *testing.T) {
	long := strings.Repeat("a", 3<<20)
	require.Len(t, format(t, `{{__line__ | upper | lower}}`, long).Line, len(long))
	q, err := Parse("{} | line_format `{{repeat 300000 \"a\"}}`")
	require.NoError(t, err)
	var e Entry
	for range 10 {
		e.Reset("", nil)
		require.True(t, q.Logs.Process(&e))
		require.Empty(t, e.Fault())
	}
}

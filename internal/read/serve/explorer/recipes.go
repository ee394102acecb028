package explorer

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// recipes say how to get an answer without the server.
type recipes struct {
	lake   string
	tables []string
	period table.Period
	// flags are those of the search, as words for a shell.
	flags []string
}

func (e explorer) newRecipes(q *api.Query, period table.Period) recipes {
	r := recipes{lake: e.lake, tables: q.Table.Names(), period: period}
	if q.Reader.IsLimited() {
		r.lake = "LAKE"
	}
	return r
}

var isPlainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`).MatchString

// forShell returns a word that a POSIX shell takes as the text.
func forShell(text string) string {
	if isPlainWord(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func (r *recipes) addFlag(name, value string) { r.flags = append(r.flags, "--"+name, forShell(value)) }

func exact(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// command takes the table that the command reads by default.
func (r recipes) command(name string, usual request.Signal, more ...string) string {
	words := []string{"lakehouse", name, forShell(r.lake)}
	for _, name := range r.tables {
		if len(r.tables) > 1 || name != usual.String() {
			words = append(words, "--table", forShell(name))
		}
	}
	period := []string{"--since", exact(r.period.Since), "--until", exact(r.period.Until)}
	return strings.Join(slices.Concat(words, r.flags, period, more), " ")
}

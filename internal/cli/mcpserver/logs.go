package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/explorer"
)

const logTerms = ` Its search has terms that must all hold: a whole word, "a phrase", *part of a word*, service:NAME,
level:warn (or higher), trace:ID, pattern:"a <_> b", and KEY=VALUE for an attribute, also with !=, <, <=, > or >=.`

type logSearch struct {
	Search string `json:"search,omitempty" jsonschema:"such as: timeout service:cart level:warn user.id=42"`
	period
}

type limitedLogSearch struct {
	logSearch
	Limit int `json:"limit,omitempty" jsonschema:"the most rows; 20 by default"`
}

const usualLimit = 20

func (l *lake) addLogTools(to *mcp.Server) {
	const narrow = "Add a service, a level or a word to the search, or choose a shorter period."
	addTool(to, "logs", "Find the newest logs."+logTerms, narrow+" The tool patterns sums many logs up.", l.logs)
	addTool(to, "patterns", "Group logs by their templates, the most frequent first, and count each over time. "+
		"It takes the search of logs.", narrow, l.patterns)
	addTool(to, "log_volume", "Count logs by level over time. It takes the search of logs.", narrow, l.volume)
	addTool(to, "log_fields", "List the attributes of logs, with their most frequent values. "+
		"It takes the search of logs.", narrow, l.fields)
	addTool(to, "log_context", "Show what the resource of a log has logged just before and after it.",
		"Ask for fewer lines.", l.context)
}

type logList struct {
	Logs []struct {
		ID, Service, Level, Body, TraceID string
		Time                              millis
		Attributes                        pairs
		IsMatch                           bool
	}
	HasMore bool
}

func (l *lake) logs(ctx context.Context, given limitedLogSearch, a *answer) error {
	var got logList
	err := l.explore(ctx, a, "logs", given.Search, given.period, &got, "limit", cmp.Or(given.Limit, usualLimit))
	a.HasMore = got.HasMore
	for i := 0; i < len(got.Logs) && err == nil; i++ {
		log := got.Logs[i]
		err = a.add([]string{"time", "service", "level", "body", "trace_id", "attributes", "id"},
			log.Time.String(), log.Service, log.Level, log.Body, log.TraceID, log.Attributes.object(), log.ID)
	}
	return err
}

type aroundLog struct {
	ID      string `json:"id" jsonschema:"that of a log, as the tool logs gives it"`
	Service string `json:"service,omitempty" jsonschema:"the log's, which makes it quicker"`
	Lines   int    `json:"lines,omitempty" jsonschema:"how many to show on each side; 10 by default"`
}

func (l *lake) context(ctx context.Context, given aroundLog, a *answer) error {
	form := url.Values{"id": {given.ID}, "limit": {fmt.Sprint(given.Lines)}}
	if given.Service != "" {
		form.Set("service", given.Service)
	}
	var got logList
	err := l.get(ctx, explorer.Path+"api/logs/context", form, &got)
	for i := 0; i < len(got.Logs) && err == nil; i++ {
		log := got.Logs[i]
		err = a.add([]string{"time", "level", "body", "is_match"}, log.Time.String(), log.Level, log.Body, log.IsMatch)
	}
	return err
}

func (l *lake) patterns(ctx context.Context, given limitedLogSearch, a *answer) error {
	type pattern struct {
		Pattern, Example string
		Count            int64
		Counts           []int64
		First            millis
	}
	var got struct {
		Patterns []pattern
		Total    int
		Steps    steps
		Sample   sample
	}
	limit := cmp.Or(given.Limit, usualLimit)
	if err := l.explore(ctx, a, "logs/patterns", given.Search, given.period, &got, "limit", limit); err != nil {
		return err
	}
	got.Steps.describe(a)
	got.Sample.describe(a)
	a.HasMore = got.Total > len(got.Patterns)
	return addEach(a, got.Patterns, "count pattern example first counts", func(p pattern) []any {
		return []any{p.Count, p.Pattern, p.Example, p.First.String(), listOf(p.Counts, itself)}
	})
}

func (l *lake) volume(ctx context.Context, given logSearch, a *answer) error {
	type level struct {
		Level  string
		Counts []int64
	}
	var got struct {
		Levels []level
		Steps  steps
	}
	if err := l.explore(ctx, a, "logs/volume", given.Search, given.period, &got); err != nil {
		return err
	}
	got.Steps.describe(a)
	return addEach(a, got.Levels, "level counts", func(l level) []any {
		return []any{l.Level, listOf(l.Counts, itself)}
	})
}

func (l *lake) fields(ctx context.Context, given logSearch, a *answer) error {
	type field struct {
		Key    string
		Share  float64
		Values []struct {
			Text  string
			Share float64
		}
	}
	var got struct {
		Fields []field
		Total  int
		Sample sample
	}
	if err := l.explore(ctx, a, "logs/fields", given.Search, given.period, &got); err != nil {
		return err
	}
	got.Sample.describe(a)
	a.HasMore = got.Total > len(got.Fields)
	return addEach(a, got.Fields, "key share_of_logs top_values", func(f field) []any {
		shares := map[string]any{}
		for _, value := range f.Values {
			shares[value.Text] = rounded(value.Share)
		}
		return []any{f.Key, rounded(f.Share), shares}
	})
}

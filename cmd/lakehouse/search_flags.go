package main

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// searchFlags are those that the commands on logs and on spans share.
type searchFlags struct {
	word       string // for what is searched
	tables     []string
	services   []string
	attributes attributeFlags
	limit      int
	period     *table.Period
	cache      *scanner.Cache
	// sinceIsDefault says that check has filled in the period's start.
	sinceIsDefault bool
}

// addSearchFlags takes the word for what is searched, which is also the name of its usual table,
// and the words for the rows that the limit keeps.
func addSearchFlags(c *cobra.Command, word string, limit int, kept string) *searchFlags {
	f := &searchFlags{word: word, period: periodFlags(c), cache: cacheFlags(c)}
	c.Flags().Lookup("since").Usage += " (default: an hour before --until, or before now)"
	c.Flags().StringArrayVar(&f.tables, "table", []string{word}, "the table to search; may be repeated")
	c.Flags().StringArrayVar(&f.services, "service", nil, "only from the service of this `NAME`; may be repeated")
	c.Flags().Var(&f.attributes, "attr", "only"+attributeUsage)
	c.Flags().IntVar(&f.limit, "limit", limit, "show only so many of the "+kept+"; 0 shows all")
	return f
}

// check also gives the period its default, unless all times are to be searched.
func (f *searchFlags) check(allTimes bool) error {
	if f.limit < 0 {
		return misuse("--limit cannot be negative; 0 shows all")
	}
	end := f.period.Until
	if end.IsZero() {
		end = time.Now()
	}
	if f.period.Since.IsZero() && !allTimes {
		f.period.Since, f.sinceIsDefault = end.Add(-time.Hour), true
	}
	if !f.period.Until.IsZero() && !f.period.Since.Before(f.period.Until) {
		return misuse("--since must be earlier than --until")
	}
	return nil
}

func (f *searchFlags) source(root store.Store, name string) records.Source {
	return records.Source{Root: root, Name: name, Cache: f.cache}
}

func (f *searchFlags) open(c *cobra.Command, lake string) (records.Table, error) {
	root, err := opener(c).Open(c.Context(), lake)
	if err != nil {
		return records.Table{}, err
	}
	var members []*table.Snapshot
	for _, name := range slices.Compact(slices.Sorted(slices.Values(f.tables))) {
		t, err := f.source(root, name).Open(c.Context())
		if err != nil {
			return t, err
		}
		members = append(members, t.Snapshot)
	}
	all := records.Of(table.Union(members...))
	all.Cache = f.cache
	return all, nil
}

// oneMore is the limit to search with. A result that reaches it has been cut.
func (f *searchFlags) oneMore() int {
	if f.limit == 0 || f.limit == math.MaxInt {
		return 0
	}
	return f.limit + 1
}

// explain says what a result of so many, with the one more, does not show.
func (f *searchFlags) explain(c *cobra.Command, t records.Table, found int) error {
	if found > 0 && found == f.oneMore() {
		note(c, "There are more %s than these newest %d. Raise --limit, or give 0 for all.", f.word, f.limit)
	}
	return f.explainAbsence(c, t, found > 0)
}

// firstRows cuts the rows of a summary to the limit, and says if it does.
func firstRows[Row any](c *cobra.Command, f *searchFlags, rows []Row) []Row {
	if f.limit == 0 || len(rows) <= f.limit {
		return rows
	}
	note(c, "These are the first %d of %d. Raise --limit, or give 0 for all.", f.limit, len(rows))
	return rows[:f.limit]
}

// explainAbsence says if nothing was found at all, or for one of the services.
func (f *searchFlags) explainAbsence(c *cobra.Command, t records.Table, hasFound bool) error {
	switch {
	case !hasFound && f.sinceIsDefault:
		note(c, "No %s were found %s. That one hour is the default; look further back with --since, "+
			"such as --since 7d.", f.word, describePeriod(*f.period))
	case !hasFound:
		note(c, "No %s were found %s.", f.word, describePeriod(*f.period))
	}
	if len(f.services) == 0 || len(f.services) == 1 && hasFound {
		return nil
	}
	known, err := t.ServiceNames(c.Context(), *f.period)
	for _, service := range f.services {
		if len(known) > 0 && !slices.Contains(known, service) {
			note(c, "The service %q has no %s %s. These have: %s.",
				service, f.word, describePeriod(*f.period), render.Safe(strings.Join(known, ", ")))
		}
	}
	return err
}

func describePeriod(p table.Period) string {
	since, until := p.Since.UTC().Format(time.RFC3339), p.Until.UTC().Format(time.RFC3339)
	switch {
	case p == table.Period{}:
		return "at any time"
	case p.Until.IsZero():
		return "since " + since
	case p.Since.IsZero():
		return "before " + until
	}
	return "between " + since + " and " + until
}

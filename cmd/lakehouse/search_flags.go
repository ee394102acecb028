package main

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// searchFlags are those that logs and traces share.
type searchFlags struct {
	table, service string
	attributes     attributeFlags
	limit          int
	period         *table.Period
	cache          *table.Cache
	// sinceIsDefault says that check has filled in the period's start.
	sinceIsDefault bool
}

// addSearchFlags takes the word for what is searched, which is also the name of its usual table.
func addSearchFlags(c *cobra.Command, word string, limit int) *searchFlags {
	f := &searchFlags{period: periodFlags(c), cache: cacheFlags(c)}
	c.Flags().Lookup("since").Usage += " (default: an hour before --until, or before now)"
	c.Flags().StringVar(&f.table, "table", word, "the table to search")
	c.Flags().StringVar(&f.service, "service", "", "only from the service of this name")
	c.Flags().Var(&f.attributes, "attr", "only with this attribute, the resource's included; may be repeated")
	c.Flags().IntVar(&f.limit, "limit", limit, "show only so many of the newest "+word+"; 0 shows all")
	return f
}

// check also gives the period its default.
func (f *searchFlags) check() error {
	if f.limit < 0 {
		return misuse("--limit cannot be negative; 0 shows all")
	}
	end := f.period.Until
	if end.IsZero() {
		end = time.Now()
	}
	if f.period.Since.IsZero() {
		f.period.Since, f.sinceIsDefault = end.Add(-time.Hour), true
	}
	if !f.period.Until.IsZero() && !f.period.Since.Before(f.period.Until) {
		return misuse("--since must be earlier than --until")
	}
	return nil
}

func (f *searchFlags) source(root store.Store) search.Source {
	return search.Source{Root: root, Name: f.table, Cache: f.cache}
}

func (f *searchFlags) open(c *cobra.Command, lake string) (search.Table, error) {
	root, err := openLake(c.Context(), lake)
	if err != nil {
		return search.Table{}, err
	}
	return f.source(root).Open(c.Context())
}

// noteNothing names the period, since its default surprises people.
func (f *searchFlags) noteNothing(c *cobra.Command, word string) {
	hint := ""
	if f.sinceIsDefault {
		hint = " That one hour is the default; look further back with --since, such as --since 7d."
	}
	note(c, "No %s were found %s.%s", word, describePeriod(*f.period), hint)
}

func describePeriod(p table.Period) string {
	since, until := p.Since.UTC().Format(time.RFC3339), p.Until.UTC().Format(time.RFC3339)
	switch {
	case p.Until.IsZero():
		return "since " + since
	case p.Since.IsZero():
		return "before " + until
	}
	return "between " + since + " and " + until
}

// attributeFlags collects each KEY=VALUE.
type attributeFlags search.Attributes

func (a *attributeFlags) Set(text string) error {
	key, value, isPair := strings.Cut(text, "=")
	if !isPair || key == "" {
		return errors.New("give KEY=VALUE, such as user.id=42")
	}
	*a = append(*a, search.Attribute{Key: key, Value: value})
	return nil
}

func (*attributeFlags) String() string { return "" }
func (*attributeFlags) Type() string   { return "KEY=VALUE" }

package main

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/read/query"
)

// lackWarnings wait for the end of a statement, since they would scroll away above its result.
type lackWarnings []query.Lack

func (w *lackWarnings) add(lack query.Lack) {
	isSame := func(other query.Lack) bool { return other.Table == lack.Table && other.Column == lack.Column }
	if !slices.ContainsFunc(*w, isSame) {
		*w = append(*w, lack)
	}
}

// print also empties the list.
func (w *lackWarnings) print(c *cobra.Command) {
	for _, lack := range *w {
		text := fmt.Sprintf("Warning: column %s is null in %s of table %s, written without that column.",
			lack.Column, english.Plural(lack.Files, "file", ""), lack.Table)
		if lack.Attribute != "" {
			text += " lakehouse promote fills it from the attribute " + lack.Attribute + "."
		}
		note(c, "%s", text)
	}
	*w = nil
}

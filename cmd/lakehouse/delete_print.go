package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/erase"
	"github.com/otel-lakehouse/lakehouse/internal/table/rewriter"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
)

// countsOf picks a table's counts from before the erasure, or from after it.
type countsOf func(*erase.Target) rewriter.Revised

func rowsFound(t *erase.Target) rewriter.Revised  { return t.Found }
func rowsErased(t *erase.Target) rewriter.Revised { return t.Erased }

// confirm returns nil if the erasure may go ahead.
func (f *deleteFlags) confirm(c *cobra.Command, e *erase.Erasure) error {
	if f.yes || e.FoundNothing() && !f.purge {
		return nil
	}
	_ = printCounts(c.ErrOrStderr(), render.Table, e, rowsFound)
	if err := e.Err(); err != nil {
		note(c, "%s", err)
	}
	if f.purge {
		note(c, "--purge gives up time travel: no earlier version of these tables can be read afterwards.")
	}
	fmt.Fprintf(c.ErrOrStderr(), "Delete %s? Type yes to go on: ", describeRows(e, rowsFound))
	answers := make(chan string, 1)
	go func() { // A read cannot be interrupted. If it outlasts the command, it ends with the program.
		line, _ := bufio.NewReader(c.InOrStdin()).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "yes" || answer == "y" {
			return nil
		}
	case <-c.Context().Done():
	}
	fmt.Fprintln(c.ErrOrStderr())
	return errors.New("nothing was deleted; answer yes, or give --yes")
}

// printCounts leaves out the summaries that are only built anew. A table that could not be counted has nulls.
func printCounts(to io.Writer, format render.Format, e *erase.Erasure, of countsOf) error {
	out := render.NewPrinter(to, format, "location", "table", "rows", "files")
	for _, t := range e.Targets {
		counts := of(t)
		if archive.IsSummary(t.Ref) && t.Err == nil && counts.Files == 0 {
			continue
		}
		known := t.Err == nil || counts.Files > 0
		out.Row(t.Location(), t.Name, nullUnless(known, counts.Dropped), nullUnless(known, counts.Files))
	}
	return out.Close()
}

func describeRows(e *erase.Erasure, of countsOf) string {
	var count int64
	for _, t := range e.Targets {
		count += of(t).Dropped
	}
	if count == 1 {
		return "1 row"
	}
	return humanize.Comma(count) + " rows"
}

// noteWhatIsLeft names each place that may still hold the rows.
func (f *deleteFlags) noteWhatIsLeft(c *cobra.Command, e *erase.Erasure) {
	var purged, unpurged []string
	for _, t := range e.Targets {
		if t.Purged {
			purged = append(purged, t.Name)
		} else if t.KeepsPast() {
			unpurged = append(unpurged, t.Name)
		}
	}
	if len(purged) > 0 {
		note(c, "The earlier versions of %s are purged, so time travel now begins here.", strings.Join(purged, ", "))
	}
	left := []string{
		"records that collectors have not committed yet; run this again once they have",
		"collectors' journals, which keep a committed record for about a minute plus commit.interval, " +
			"or for as long as a table cannot commit",
		"the damaged segments of journals on other machines",
		"the caches of other machines on which lakehouse has read the lake",
		"a bucket's old object versions, if it has versioning or soft delete, and any backup",
	}
	if !f.purge {
		left = append(left, "the tables' earlier versions, and this machine's cache; --purge deletes them")
	} else if len(unpurged) > 0 {
		left = append(left, "the earlier versions of the tables that failed: "+strings.Join(unpurged, ", "))
	}
	if f.config.file == "" {
		left = append(left,
			"an archive, a replica or a journal outside the lake, and an Iceberg catalog; --config covers them")
	}
	note(c, "These were not reached, and may still hold the rows:\n  - %s", strings.Join(left, "\n  - "))
}

// noteMentions tells what an erasure by attribute alone leaves of a person. Finish ends the search's progress bar.
func (f *deleteFlags) noteMentions(c *cobra.Command, e *erase.Erasure, finish func()) error {
	values := match.Text(slices.Concat(slices.Collect(maps.Values(f.match.attributes.Attributes))...))
	if len(values) == 0 || len(f.match.texts) > 0 {
		return nil
	}
	count, err := e.CountMentions(c.Context(), values)
	finish()
	what := english.PluralWord(len(values), "the value", "one of the values")
	switch {
	case count > 0:
		note(c, "%s other %s %s as text, such as in a body or under another key. "+
			"To erase such rows too, run this with --grep in place of --attr, and with --dry-run first.",
			humanize.Comma(count), english.PluralWord(int(count), "row still holds", "rows still hold"), what)
	case err == nil:
		note(c, "No other row holds %s as text, so --grep would find no more.", what)
	}
	return unlessStopped(c.Context(), err)
}

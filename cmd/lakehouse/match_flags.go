package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
)

// matchFlags are those by which delete and export pick the same rows.
type matchFlags struct {
	attributes attributeFlags
	texts      []string
}

// addTo takes the words with which the flags' usage begins.
func (f *matchFlags) addTo(c *cobra.Command, lead string) {
	c.Flags().Var(&f.attributes, "attr", lead+" with this attribute, at any level; may be repeated")
	c.Flags().StringArrayVar(&f.texts, "grep", nil, lead+" with this `TEXT` anywhere in them, in any letter case")
}

// condition refuses what is empty, since that is more often a shell's variable that was not set.
func (f *matchFlags) condition() (match.Condition, error) {
	condition := match.Condition{Attributes: match.Attributes{}}
	for _, a := range f.attributes {
		if a.Value == "" {
			return condition, misuse("--attr %s has no value; for the rows in which it is empty, use --where", a.Key)
		}
		condition.Attributes[a.Key] = append(condition.Attributes[a.Key], a.Value)
	}
	for _, text := range f.texts {
		if strings.TrimSpace(text) == "" {
			return condition, misuse("--grep is empty")
		}
		condition.Texts = append(condition.Texts, match.Text{text})
	}
	return condition, nil
}

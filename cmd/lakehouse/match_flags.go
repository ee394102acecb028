package main

import (
	"slices"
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
	c.Flags().Var(&f.attributes, "attr", lead+attributeUsage)
	c.Flags().StringArrayVar(&f.texts, "grep", nil, lead+" with this `TEXT` anywhere in them, in any letter case")
}

// condition refuses what is empty, since that is more often a shell's variable that was not set.
func (f *matchFlags) condition() (match.Condition, error) {
	condition := match.Condition(f.attributes)
	for _, key := range condition.Keys() {
		isEmpty := func(c match.Comparison) bool { return c.Key == key && c.Value == "" }
		if slices.Contains(condition.Attributes[key], "") || slices.ContainsFunc(condition.Comparisons, isEmpty) {
			return condition, misuse("--attr %s has no value; for the rows in which it is empty, use --where", key)
		}
	}
	for _, text := range f.texts {
		if strings.TrimSpace(text) == "" {
			return condition, misuse("--grep is empty")
		}
		condition.Texts = append(condition.Texts, match.Text{text})
	}
	return condition, nil
}

// attributeFlags collects each --attr. It means the same in every command.
type attributeFlags match.Condition

const attributeUsage = " with this attribute, at any level; also takes !=, >, >=, < and <=, and may be repeated"

func (a *attributeFlags) Set(text string) error { return (*match.Condition)(a).AddAttribute(text) }
func (*attributeFlags) String() string          { return "" }
func (*attributeFlags) Type() string            { return "KEY=VALUE" }

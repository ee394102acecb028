package alerting

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/rulefmt"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/rules"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// usualInterval is Prometheus's.
const usualInterval = time.Minute

// readGroups reports the faults of all the files. It orders the groups as Prometheus's API does.
func readGroups(languages ...*language) (groups []*group, _ error) {
	var faults []error
	for _, l := range languages {
		paths, err := expand(l.files)
		faults = append(faults, err)
		for _, path := range paths {
			some, errs := ruleFile{path: path, language: l}.read()
			groups = append(groups, some...)
			for _, err := range errs {
				faults = append(faults, fmt.Errorf("%s: %w", path, err))
			}
		}
	}
	slices.SortStableFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.name, b.name))
	})
	return groups, errors.Join(faults...)
}

// expand gives each file once. A pattern that matches nothing is an error, since nobody would be paged.
func expand(patterns []string) (paths []string, _ error) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(pattern)
		if _, err := os.Stat(pattern); err == nil {
			matches = []string{pattern}
		} else if len(matches) == 0 {
			return nil, fmt.Errorf("no rule file: %w", err)
		}
		for _, match := range matches {
			paths = append(paths, filepath.Clean(match))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// ruleFile is read by Prometheus's rulefmt. That gives no line for some faults, and passes over others.
type ruleFile struct {
	path     string
	language *language
	// outline has the same groups and rules as the file, for their lines.
	outline struct{ Groups []outlined[groupOutline] }
}

type groupOutline struct {
	Name        string
	Interval    yaml.Node
	QueryOffset yaml.Node `yaml:"query_offset"`
	Labels      yaml.Node
	Rules       []outlined[ruleOutline]
}

type ruleOutline struct {
	Record        string
	For           yaml.Node
	KeepFiringFor yaml.Node `yaml:"keep_firing_for"`
}

// outlined is a part of a file, with its line. Whether it has the right form is left to rulefmt.
type outlined[T any] struct {
	line int
	part T
}

func (o *outlined[T]) UnmarshalYAML(node *yaml.Node) error {
	o.line = node.Line
	_ = node.Decode(&o.part)
	return nil
}

func (f ruleFile) read() ([]*group, []error) {
	text, err := readText(f.path)
	if err == nil {
		err = f.readOutline(text)
	}
	if err != nil {
		return nil, []error{err}
	}
	if faults := f.checkOutline(); faults != nil {
		return nil, faults
	}
	parsed, faults := rulefmt.Parse([]byte(text), false, model.UTF8Validation,
		exprParser{promQL, f.language}, slog.New(slog.DiscardHandler))
	for i, fault := range faults {
		faults[i] = f.withLine(fault)
	}
	if faults != nil {
		return nil, faults
	}
	var groups []*group
	for _, g := range parsed.Groups {
		groups = append(groups, f.groupOf(g))
	}
	return groups, nil
}

func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", cmp.Or(errors.Unwrap(err), err)
	}
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	for i, line := range strings.Split(text, "\n") {
		isControl := func(r rune) bool { return r < ' ' && r != '\t' && r != '\r' }
		if !utf8.ValidString(line) || strings.ContainsFunc(line, isControl) {
			return "", fmt.Errorf("line %d is not plain text in UTF-8; save the file in that encoding", i+1)
		}
	}
	return text, nil
}

func (f *ruleFile) readOutline(text string) error {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil && strings.HasPrefix(err.Error(), "yaml: found character") {
			return fmt.Errorf("line 1: %w", err) // YAML names any line but the first.
		} else if err != nil {
			return err
		}
		if content := document.Content[0]; content.ShortTag() != "!!null" || len(documents) == 0 {
			documents = append(documents, content)
		}
	}
	switch {
	case len(documents) > 1:
		return fmt.Errorf("line %d: a second YAML document begins; put all the groups in one", documents[1].Line)
	case len(documents) == 0 || documents[0].ShortTag() == "!!null": // as while an editor is saving it
		return errors.New("line 1: it is empty; if it should have no rules, write `groups: []`")
	}
	_ = documents[0].Decode(&f.outline)
	return nil
}

func (f *ruleFile) checkOutline() (faults []error) {
	checkDurations := func(nodes ...yaml.Node) {
		for _, node := range nodes {
			if err := node.Decode(new(model.Duration)); err != nil && node.Kind == yaml.ScalarNode {
				faults = append(faults, fmt.Errorf("line %d: %w; write it as in 90s or 1h30m", node.Line, err))
			}
		}
	}
	for _, g := range f.outline.Groups {
		checkDurations(g.part.Interval, g.part.QueryOffset)
		for _, r := range g.part.Rules {
			checkDurations(r.part.For, r.part.KeepFiringFor)
			if r.part.Record != "" {
				const recording = "line %d: %q is a recording rule, and serve only reads the lake; " +
					"remove it, and put its expression into the alerts that use it"
				faults = append(faults, fmt.Errorf(recording, r.line, r.part.Record))
			}
		}
	}
	return faults
}

// place is how rulefmt begins an error: with lines and columns, which are zero for what is missing.
var place = regexp.MustCompile(`^(\d+):\d+: (\d+:\d+: )?`)

// withLine gives a fault the line that rulefmt names, or else that of its rule or group.
func (f *ruleFile) withLine(fault error) error {
	message, line := fault.Error(), "0"
	if match := place.FindStringSubmatch(message); match != nil {
		message, line = message[len(match[0]):], match[1]
	}
	ofRule, isOfRule := errors.AsType[*rulefmt.Error](fault)
	for _, g := range slices.Backward(f.outline.Groups) { // Of two with one name, the later is at fault.
		hasFault := func(label *yaml.Node) bool { return message == "invalid label name: "+label.Value }
		switch {
		case line != "0":
		case isOfRule && g.part.Name == ofRule.Group && ofRule.Rule <= len(g.part.Rules):
			line = fmt.Sprint(g.part.Rules[ofRule.Rule-1].line)
		case strings.HasPrefix(message, "Groupname must") && g.part.Name == "",
			strings.HasPrefix(message, fmt.Sprintf("groupname: %q", g.part.Name)),
			slices.ContainsFunc(g.part.Labels.Content, hasFault):
			line = fmt.Sprint(g.line)
		}
	}
	if line == "0" { // YAML's own errors have their lines.
		return fault
	}
	return fmt.Errorf("line %s: %s", line, message)
}

func (f *ruleFile) groupOf(parsed rulefmt.RuleGroup) *group {
	g := &group{
		file: f.path, name: parsed.Name, limit: parsed.Limit,
		interval: cmp.Or(time.Duration(parsed.Interval), usualInterval),
	}
	for _, r := range parsed.Rules {
		expr, _ := f.language.parse(r.Expr) // rulefmt has checked it.
		g.definitions = append(g.definitions, definition{
			settings: settings{
				language: f.language, file: g.file, group: g.name, name: r.Alert, limit: g.limit,
				interval: g.interval, queryOffset: time.Duration(*cmp.Or(parsed.QueryOffset, new(model.Duration))),
				pendFor: time.Duration(r.For), keepFiringFor: time.Duration(r.KeepFiringFor),
			},
			expr: expr, labels: rules.FromMaps(parsed.Labels, r.Labels), annotations: labels.FromMap(r.Annotations),
		})
	}
	return g
}

// exprParser has rulefmt check the expressions in the file's language.
type exprParser struct {
	parser.Parser
	language *language
}

func (p exprParser) ParseExpr(text string) (parser.Expr, error) { return p.language.parse(text) }

package configfile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.uber.org/zap"
)

// The collector reads a variable that is not set as nothing, so that its setting takes the default. A command runs
// in someone's shell, which often lacks the collector's variables, and would then work on the wrong place or table.

// usedBy names, for a setting and all below it, the commands that act on it. The longest path counts.
// Every command needs a setting that is not listed, so a new one fails safely.
var usedBy = map[string][]string{
	"url":                 {"drain"},
	"format":              {"drain", "import"},
	"plain_strings":       {"drain", "import"},
	"schema":              {"delete", "drain", "import", "promote", "test"},
	"promote":             {"delete", "drain", "import", "promote", "test"},
	"tables":              {"delete", "drain", "import", "promote", "test"},
	"tables.retention":    {"import"},
	"retention":           {"import"},
	"envelope":            {"drain", "import", "test"},
	"commit":              {"drain"},
	"deduplicate":         {"drain"},
	"journal":             {"drain"},
	"journal.directory":   {"delete", "drain"},
	"upkeep.vacuum_after": {"drain", "import", "usage"},
	"iceberg.catalog":     {"delete", "iceberg"},
	"iceberg":             {"delete", "drain", "iceberg", "import"},
	"archive":             {"delete"},

	"ack": nil, "archive.analytics": nil, "iceberg.interval": nil, "observe": nil, "retry_on_failure": nil,
	"sending_queue": nil, "status": nil, "timeout": nil, "upkeep": nil, "when_unavailable": nil,
}

// Commands returns the names of the commands whose needs are known.
func Commands() []string {
	names := slices.Concat(slices.Collect(maps.Values(usedBy))...)
	slices.Sort(names)
	return slices.Compact(names)
}

// spareAround returns the listed setting that holds a value and that a command can do without, or nil if there is none.
func spareAround(command string, path []string) []string {
	for length := len(path); length > 0; length-- {
		setting := strings.Join(path[:length], ".")
		commands, isListed := usedBy[setting]
		switch {
		case !isListed:
		case slices.Contains(commands, command):
			return nil
		case !usesPartOf(command, setting):
			return path[:length]
		case length < len(path):
			return path[:length+1]
		}
	}
	return nil
}

func usesPartOf(command, group string) bool {
	for setting, commands := range usedBy {
		if strings.HasPrefix(setting, group+".") && slices.Contains(commands, command) {
			return true
		}
	}
	return false
}

// unsetMark stands in the resolved config for a variable that is not set.
var unsetMark = regexp.MustCompile(`<variable (\w+) is not set>`)

const defaultSign = ":-"

func retrieveVariable(ctx context.Context, uri string) (*confmap.Retrieved, error) {
	usual := envprovider.NewFactory().Create(confmap.ProviderSettings{Logger: zap.NewNop()})
	retrieved, err := usual.Retrieve(ctx, uri, nil)
	name, _, hasDefault := strings.Cut(strings.TrimPrefix(uri, "env:"), defaultSign)
	if _, isSet := os.LookupEnv(name); err != nil || isSet || hasDefault {
		return retrieved, err
	}
	return confmap.NewRetrieved("<variable " + name + " is not set>")
}

func errUnset(setting, variable string) error {
	const fault = "%s needs the environment variable %s, which is not set; give it the value that the collector has"
	return fmt.Errorf(fault, setting, variable)
}

// checkWhole fails if a variable that is not set stands in the place of a whole section.
func checkWhole(resolved *confmap.Conf, key string) error {
	text, _ := resolved.Get(key).(string)
	if mark := unsetMark.FindStringSubmatch(text); mark != nil {
		return errUnset(strings.ReplaceAll(key, confmap.KeyDelimiter, "."), mark[1])
	}
	return nil
}

// sectionFor returns an exporter's settings. It fails for each that the command needs, but whose variable is not set.
// The others that lack a variable are left out, and so take their defaults.
func sectionFor(command, key string, written, resolved *confmap.Conf) (*confmap.Conf, error) {
	if err := checkWhole(resolved, key); err != nil {
		return nil, err
	}
	section, err := resolved.Sub(key)
	if err != nil {
		return nil, err
	}
	var faults []error
	eachLeaf(section.ToStringMap(), written.Get(key), nil, func(path []string, value, asWritten any) {
		missing := missingVariables(strings.Join(path, "."), value, asWritten)
		if spare := spareAround(command, path); spare == nil {
			faults = append(faults, missing...)
		} else if len(missing) > 0 {
			faults = append(faults, leaveOut(section, spare))
		}
	})
	return section, errors.Join(faults...)
}

// wholeVariable is a setting that is nothing but a variable without a default.
var wholeVariable = regexp.MustCompile(`^\$\{(?:env:)?(\w+)}$`)

// missingVariables returns an error for each variable that a setting lacks. One that is empty, and would leave the
// setting without any value, counts too: shells and containers pass a variable that is not set on as an empty one.
func missingVariables(setting string, value, asWritten any) (missing []error) {
	text, _ := value.(string)
	for _, mark := range unsetMark.FindAllStringSubmatch(text, -1) {
		missing = append(missing, errUnset(setting, mark[1]))
	}
	reference, _ := asWritten.(string)
	if variable := wholeVariable.FindStringSubmatch(reference); variable != nil && value == nil {
		const fault = "%s needs the environment variable %s, which is empty; if that is meant, write ${env:%[2]s%s}"
		missing = append(missing, fmt.Errorf(fault, setting, variable[1], defaultSign))
	}
	return missing
}

// eachLeaf visits the single values of some settings, each beside what the file has in its place.
// A path has the keys that lead to a value, and no numbers for the items of lists.
func eachLeaf(value, asWritten any, path []string, visit func(path []string, value, asWritten any)) {
	switch value := value.(type) {
	case map[string]any:
		members, _ := asWritten.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(value)) {
			eachLeaf(value[key], members[key], append(slices.Clip(path), key), visit)
		}
	case []any:
		items, _ := asWritten.([]any)
		if len(items) != len(value) {
			items = make([]any, len(value))
		}
		for i := range value {
			eachLeaf(value[i], items[i], path, visit)
		}
	default:
		visit(path, value, asWritten)
	}
}

// leaveOut removes a setting. The group around it stays even if it is then empty, since that turns a job on.
func leaveOut(section *confmap.Conf, path []string) error {
	group := section.Get(path[0])
	section.Delete(path[0])
	if len(path) == 1 || group == nil {
		return nil
	}
	members, isList := group.([]any)
	if !isList {
		members = []any{group}
	}
	for _, member := range members {
		settings, _ := member.(map[string]any)
		delete(settings, path[1])
	}
	return section.Merge(confmap.NewFromStringMap(map[string]any{path[0]: group}))
}

package access

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// A key that is left out allows everything. So a key that is misspelt, empty, or lacks its variable is an error:
// to pass over it would show a team what it must not see.

func readAccess(path string) (Readers, error) {
	if path == "" {
		return nil, nil
	}
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	readers, err := accessFile{filepath.Dir(path)}.parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return readers, nil
}

// accessFile knows the folder in which the files that it refers to lie.
type accessFile struct{ folder string }

func (f accessFile) parse(text string) (readers Readers, _ error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && len(readers) == 0:
			return nil, errors.New("it has no readers")
		case errors.Is(err, io.EOF):
			return readers, nil
		case err != nil:
			return nil, err
		case document.Content[0].Tag == "!!null":
			continue
		}
		more, err := f.readers(document.Content[0])
		if err != nil {
			return nil, err
		}
		readers = append(readers, more...)
	}
}

func (f accessFile) readers(top *yaml.Node) (readers Readers, _ error) {
	keys, err := membersOf(top, "readers")
	if err != nil {
		return nil, err
	}
	list := keys["readers"]
	if list.Kind != yaml.SequenceNode {
		return nil, faultAt(&list, "readers must be a list, in which each begins with a dash")
	}
	for _, node := range list.Content {
		r, err := f.reader(node)
		if err != nil {
			return nil, err
		}
		readers = append(readers, r)
	}
	return readers, nil
}

func (f accessFile) reader(node *yaml.Node) (*Reader, error) {
	keys, err := membersOf(node, "name", "token", "user", "password", "tables", "streams", "resource")
	if err != nil {
		return nil, err
	}
	r, given := &Reader{}, map[string][]string{}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if key == "resource" {
			r.Resource, err = f.resource(new(keys[key]))
		} else {
			given[key], err = f.texts(key, new(keys[key]))
		}
		if err != nil {
			return nil, err
		}
	}
	users, passwords := given["user"], given["password"]
	switch {
	case len(given["name"]) != 1:
		return nil, faultAt(node, "a reader needs one name")
	case len(users) != min(len(passwords), 1) || len(passwords)+len(given["token"]) == 0:
		return nil, faultAt(node, "reader %s needs a token, or one user with a password", given["name"][0])
	case len(users) == 1 && strings.Contains(users[0], ":"):
		return nil, faultAt(new(keys["user"]), "basic auth allows no colon in a user's name")
	}
	r.Name, r.Tokens, r.Tables = given["name"][0], given["token"], given["tables"]
	for _, password := range passwords {
		r.Users = append(r.Users, users[0]+":"+password)
	}
	for _, name := range given["streams"] {
		stream := request.ParseStream(name)
		if stream.Project == "" || stream.Source == "" || strings.ContainsAny(stream.Source, "/*") {
			return nil, faultAt(new(keys["streams"]), "a stream is PROJECT/SOURCE, such as shop/web, not %q", name)
		}
		r.Streams = append(r.Streams, stream)
	}
	return r, nil
}

func (f accessFile) resource(node *yaml.Node) (map[string][]string, error) {
	attributes, err := membersOf(node)
	values := map[string][]string{}
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		if values[key], err = f.texts(key, new(attributes[key])); err != nil {
			break
		}
	}
	return values, err
}

// membersOf returns those of a mapping that has some. Unless no keys are given, it may have only those.
func membersOf(node *yaml.Node, keys ...string) (members map[string]yaml.Node, _ error) {
	if node = unaliased(node); node.Kind != yaml.MappingNode || len(node.Content) == 0 {
		return nil, faultAt(node, "there must be at least one KEY: VALUE here")
	}
	if err := node.Decode(&members); err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if len(keys) > 0 && !slices.Contains(keys, key) {
			return nil, faultAt(new(members[key]), "the key %q is unknown; the keys here are %s",
				key, strings.Join(keys, ", "))
		}
	}
	return members, nil
}

// texts takes one value or a list of them. Each is as it was typed, so 1.10 is not 1.1.
func (f accessFile) texts(key string, node *yaml.Node) (texts []string, _ error) {
	items := []*yaml.Node{node}
	if node = unaliased(node); node.Kind == yaml.SequenceNode && len(node.Content) > 0 {
		items = node.Content
	}
	for _, item := range items {
		if item = unaliased(item); item.Kind != yaml.ScalarNode && len(item.Content) > 0 {
			return nil, faultAt(item, "%s takes a value or a list of values", key)
		}
		text, err := f.expand(item.Value)
		if err != nil {
			return nil, faultAt(item, "%s: %w", key, err)
		}
		if text == "" || item.Tag == "!!null" {
			return nil, faultAt(item, "%s is empty; give it a value, or leave it out", key)
		}
		texts = append(texts, text)
	}
	return texts, nil
}

// reference is as in a collector's config. Unlike there, what it stands for is always text.
var reference = regexp.MustCompile(`\$\$|\$\{(?:(\w+):)?([^}]*)}`)

func (f accessFile) expand(text string) (_ string, fault error) {
	text = reference.ReplaceAllStringFunc(text, func(found string) (value string) {
		parts := reference.FindStringSubmatch(found)
		switch scheme, name := parts[1], parts[2]; {
		case found == "$$":
			return "$"
		case scheme == "" || scheme == "env":
			if value = os.Getenv(name); value == "" {
				fault = fmt.Errorf("the environment variable %s is not set", name)
			}
		case scheme == "file":
			if !filepath.IsAbs(name) {
				name = filepath.Join(f.folder, name)
			}
			var err error
			value, err = readText(name)
			fault = cmp.Or(fault, err)
		default:
			fault = fmt.Errorf("a reference is ${env:NAME} or ${file:PATH}, not ${%s:...}", scheme)
		}
		return strings.TrimSpace(value)
	})
	return text, fault
}

func unaliased(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

func faultAt(node *yaml.Node, format string, arguments ...any) error {
	return fmt.Errorf("line %d: %w", node.Line, fmt.Errorf(format, arguments...))
}

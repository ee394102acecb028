package access

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Files are those from which the readers come. Each path may be empty.
type Files struct {
	// Access describes readers in YAML.
	Access string
	// Tokens has a bearer token on each line, and Users has USER:PASSWORD. Those may read everything.
	Tokens, Users string
}

// Read returns no readers only if no file is named.
func (f Files) Read() (Readers, error) {
	readers, err := readAccess(f.Access)
	if err != nil {
		return nil, fmt.Errorf("--access: %w", err)
	}
	tokens, err := readLines(f.Tokens)
	if err != nil {
		return nil, fmt.Errorf("--token-file: %w", err)
	}
	if len(tokens) > 0 {
		readers = append(readers, &Reader{Name: "--token-file", Tokens: tokens})
	}
	users, err := readUsers(f.Users)
	if err != nil {
		return nil, fmt.Errorf("--basic-auth-file: %w", err)
	}
	return append(readers, users...), nil
}

func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	return text, err
}

// readLines returns those that are neither blank nor comments.
func readLines(path string) (secrets []string, _ error) {
	if path == "" {
		return nil, nil
	}
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			secrets = append(secrets, line)
		}
	}
	if len(secrets) == 0 {
		return nil, fmt.Errorf("%s holds no secret; `lakehouse secret` makes one", path)
	}
	return secrets, nil
}

// readUsers returns a reader for each user, who may have several passwords.
func readUsers(path string) (readers Readers, _ error) {
	lines, err := readLines(path)
	for i, line := range lines {
		user, password, _ := strings.Cut(line, ":")
		if password == "" {
			return nil, fmt.Errorf("entry %d of %s is not USER:PASSWORD", i+1, path)
		}
		if isHash(password) {
			return nil, fmt.Errorf("entry %d of %s has an htpasswd hash; give the password itself", i+1, path)
		}
		if known := readers.Named(user); known != nil {
			known.Users = append(known.Users, line)
		} else {
			readers = append(readers, &Reader{Name: user, Users: []string{line}})
		}
	}
	return readers, err
}

var isHash = regexp.MustCompile(`^(\$(2[aby]|apr1|[156])\$|\{SHA\})`).MatchString

// Package access says who may read what from a server. A Reader has secrets, and perhaps tables and a limit.
//
// It enforces nothing itself. Package serve gives each query a snapshot of only the reader's tables, whose files carry
// the limit, and the scanner applies that.
package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// Reader is a team, a person or a program.
type Reader struct {
	Name string
	// Tokens are for bearer auth. Users have a name, a colon and a password each, for basic auth.
	Tokens, Users []string
	// Tables, unless it is empty, has the only ones that it may read.
	Tables []string
	records.Limit
}

// Anyone is the reader of a server that asks for no secret.
var Anyone = &Reader{}

// IsLimited reports whether there may be anything that it must not see.
func (r *Reader) IsLimited() bool { return len(r.Tables) > 0 || !r.IsZero() }

// MayRead reports whether it may read any of a table.
func (r *Reader) MayRead(table string) bool {
	return len(r.Tables) == 0 || slices.Contains(r.Tables, table)
}

// Scope is the same for two readers only if they see the same records. It is empty for one that sees all.
func (r *Reader) Scope() string {
	if !r.IsLimited() {
		return ""
	}
	return fmt.Sprintf("%q %q %q", r.Tables, r.Streams, r.Resource)
}

// Readers are all that a server admits. If there are none, it admits Anyone.
type Readers []*Reader

// shortestSecret is the least characters of a token or password. Nothing slows a guesser down.
const shortestSecret = 16

// Check refuses readers that cannot be told apart, that a lucky guess would admit, or whose tables are not served.
func (all Readers) Check(served []string) error {
	names, owners := map[string]bool{}, map[string]string{}
	for _, r := range all {
		if names[r.Name] {
			return fmt.Errorf("two readers have the name %q", r.Name)
		}
		names[r.Name] = true
		if err := r.check(served); err != nil {
			return fmt.Errorf("reader %s: %w", r.Name, err)
		}
		for _, secret := range slices.Concat(r.Tokens, r.Users) {
			if other, isTaken := owners[secret]; isTaken && other != r.Name {
				return fmt.Errorf("the readers %s and %s have the same secret; give each its own", other, r.Name)
			}
			owners[secret] = r.Name
		}
	}
	return nil
}

func (r *Reader) check(served []string) error {
	secrets := slices.Clone(r.Tokens)
	for _, user := range r.Users {
		_, password, _ := strings.Cut(user, ":")
		secrets = append(secrets, password)
	}
	if slices.ContainsFunc(secrets, func(s string) bool { return utf8.RuneCountInString(s) < shortestSecret }) {
		return fmt.Errorf("each token and password needs at least %d characters; `lakehouse secret` makes one",
			shortestSecret)
	}
	for _, name := range r.Tables {
		if !slices.Contains(served, name) {
			return fmt.Errorf("the table %q is not served; the tables are %s, and --logs-table, --metrics-table "+
				"and --traces-table name others", name, strings.Join(served, ", "))
		}
	}
	return nil
}

// Admit returns the reader whose secret a request has, or nil.
func (all Readers) Admit(asked *http.Request) *Reader {
	if len(all) == 0 {
		return Anyone
	}
	if user, password, isBasic := asked.BasicAuth(); isBasic {
		return all.having(user+":"+password, func(r *Reader) []string { return r.Users })
	}
	scheme, token, _ := strings.Cut(asked.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil
	}
	return all.having(strings.TrimSpace(token), func(r *Reader) []string { return r.Tokens })
}

// having compares digests, and all of them, so that its time tells nothing of a secret's text or length.
func (all Readers) having(given string, secretsOf func(*Reader) []string) (found *Reader) {
	digest := sha256.Sum256([]byte(given))
	for _, r := range all {
		for _, secret := range secretsOf(r) {
			if want := sha256.Sum256([]byte(secret)); subtle.ConstantTimeCompare(digest[:], want[:]) == 1 {
				found = r
			}
		}
	}
	return found
}

// Named returns nil if there is no reader of the name.
func (all Readers) Named(name string) *Reader {
	if at := slices.IndexFunc(all, func(r *Reader) bool { return r.Name == name }); at >= 0 {
		return all[at]
	}
	return nil
}

// TakePasswords reports whether any uses basic auth.
func (all Readers) TakePasswords() bool {
	return slices.ContainsFunc(all, func(r *Reader) bool { return len(r.Users) > 0 })
}

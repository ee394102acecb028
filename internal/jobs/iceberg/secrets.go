package iceberg

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// plainName matches the properties that are known to name a thing or a place. Any other may be a credential.
	plainName = regexp.MustCompile(`^(warehouse|prefix|scope|audience|resource|oauth2-server-uri|` +
		`rest\.(authorization-url|signing-name|signing-region)|(s3|glue)\.(region|endpoint)|glue\.id)$`)
	// authorization finds a header's value that the client has made or been issued, and that no property holds.
	authorization = regexp.MustCompile(`(?i)\b(Bearer|Basic) [\w.~+/=:-]{8,}`)
)

// withoutSecrets hides the credentials that a server or the client's library may have repeated in an error.
func withoutSecrets(text string, properties map[string]string) string {
	var secrets []string
	for name, value := range properties {
		for _, secret := range secretsIn(name, value) {
			secrets = append(secrets, spellings(secret)...)
		}
	}
	// Longest first: hiding a part of a secret would leave the rest of it in view.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		if secret != "" {
			pairs = append(pairs, secret, "[hidden]")
		}
	}
	return authorization.ReplaceAllString(strings.NewReplacer(pairs...).Replace(text), "$1 [hidden]")
}

func secretsIn(name, value string) []string {
	switch {
	case value == "true" || value == "false":
		return nil
	case plainName.MatchString(name):
		return secretsInAddress(value)
	case name == "credential":
		_, secret, _ := strings.Cut(value, ":") // A client's id is no secret, and may well be a word of the message.
		return []string{value, secret, base64.StdEncoding.EncodeToString([]byte(value))}
	}
	// A header may have several words, as in "Basic xyz".
	return slices.Concat([]string{value}, strings.Fields(value), secretsInAddress(value))
}

// secretsInAddress returns the user, the password and the options of what may be a URL.
// It does not parse it, since a URL that cannot be parsed is the likeliest to be quoted.
func secretsInAddress(address string) (secrets []string) {
	if _, rest, hasScheme := strings.Cut(address, "://"); hasScheme {
		address = rest
	}
	if at := strings.LastIndex(address, "@"); at >= 0 {
		secrets = strings.FieldsFunc(address[:at], func(r rune) bool { return strings.ContainsRune(":/?#", r) })
	}
	_, options, _ := strings.Cut(address, "?")
	return append(secrets, strings.Split(options, "&")...)
}

// spellings returns a text as it is, and as it stands in a URL, in Go's quotes and in JSON.
func spellings(text string) []string {
	quoted := strconv.Quote(text)
	inJSON, _ := json.Marshal(text) // A string always encodes.
	return []string{
		text, url.QueryEscape(text), url.PathEscape(text), quoted[1 : len(quoted)-1], string(inJSON[1 : len(inJSON)-1]),
	}
}

package explorer

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// term is one condition of a search box, such as level:error, user.id=42, timeout or "card declined".
type term struct {
	// key and sign are empty for a text to search for.
	key, sign, value string
	// isPart says that the text stood between stars.
	isPart bool
}

const quoted = `"(?:[^"\\]|\\.)*"|“[^”]*”`

// termForm has the key, the sign and the value. Only a few names take a colon, so a URL or a time of day is a text.
var termForm = regexp.MustCompile(`^(?s)(?:(service|level|trace|pattern|name|status)(:)|` +
	`(` + quoted + `|[\pL_][\pL\pN_./-]*)(!=|>=|<=|==?|>|<))?(\*?(?:` + quoted + `)\*?|[^\s\pZ\v\x85]*)`)

func termsOf(text string) (terms []term, _ error) {
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		parts := termForm.FindStringSubmatch(text)
		t, value := term{key: unquoted(parts[1] + parts[3]), sign: parts[2] + parts[4]}, parts[5]
		text = text[len(parts[0]):]
		if t.sign == "" && strings.Trim(value, "*") != value {
			t.isPart, value = true, strings.Trim(value, "*")
		}
		switch t.value = unquoted(value); {
		case t.value == value && strings.IndexAny(value, `"“`) == 0:
			return nil, fmt.Errorf("the quote that begins at %s is not closed", value)
		case value == "" && t.sign != "":
			return nil, fmt.Errorf(`%s has no value; write it with no space, or as "" if it is empty`, parts[0])
		case t.sign != "" || strings.TrimSpace(t.value) != "":
			terms = append(terms, t)
		}
	}
	return terms, nil
}

var (
	isQuoted = regexp.MustCompile(`^(?s)(?:` + quoted + `)$`).MatchString
	escapes  = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n", `\r`, "\r", `\t`, "\t")
)

func unquoted(text string) string {
	switch {
	case !isQuoted(text):
		return text
	case text[0] == '"':
		return escapes.Replace(text[1 : len(text)-1])
	}
	return strings.TrimSuffix(strings.TrimPrefix(text, "“"), "”")
}

func (q *question) addLogTerm(t term) error {
	switch logs := &q.logs; {
	case t.sign == "" && t.isPart:
		logs.Texts = append(logs.Texts, t.value)
		q.addFlag("grep", t.value)
	case t.sign == "":
		logs.Words = append(logs.Words, t.value)
		q.addFlag("word", t.value)
	case t.sign != ":":
		return q.addAttribute(&logs.Attributes, t)
	case t.key == "service":
		logs.Services = append(logs.Services, t.value)
		q.addFlag("service", t.value)
	case t.key == "pattern":
		logs.Patterns = append(logs.Patterns, t.value)
		q.addFlag("pattern", t.value)
	case t.key == "level":
		least, err := records.ParseSeverity(t.value)
		if err != nil {
			return fmt.Errorf("level:%s: %w", t.value, err)
		}
		logs.Severity = min(cmp.Or(logs.Severity, least), least)
		q.addFlag("level", t.value)
	case t.key == "trace":
		id, err := records.ParseTraceID(t.value)
		logs.TraceIDs = append(logs.TraceIDs, id)
		q.addFlag("trace", id)
		return err
	default:
		return fmt.Errorf(`%s: is for spans; write %[1]s=%[2]s for an attribute, or "%[1]s:%[2]s" for a text`,
			t.key, t.value)
	}
	return nil
}

const spanTerms = "service:NAME, name:NAME, status:error, duration>500ms, duration<2s or KEY=VALUE"

func (q *question) addSpanTerm(t term) error {
	switch spans := &q.spans; {
	case t.key == "duration" && strings.ContainsAny(t.sign, "<>"):
		return q.addDuration(t)
	case t.sign != "" && t.sign != ":":
		return q.addAttribute(&spans.Attributes, t)
	case t.key == "service":
		spans.Services = append(spans.Services, t.value)
		q.addFlag("service", t.value)
	case t.key == "name":
		spans.Names = append(spans.Names, t.value)
		q.addFlag("name", t.value)
	case t.key == "status" && strings.EqualFold(t.value, "error"):
		spans.Failed = true
		q.flags = append(q.flags, "--errors")
	default:
		return fmt.Errorf("spans cannot be searched for %s%s%s; write %s", t.key, t.sign, t.value, spanTerms)
	}
	return nil
}

// addDuration includes the bound, whichever sign it has.
func (q *question) addDuration(t term) error {
	d, err := time.ParseDuration(t.value)
	if err != nil || d <= 0 {
		return fmt.Errorf("a duration needs its unit and must be above zero, as 500ms or 1.5s is, and %s is not",
			t.value)
	}
	if t.sign[0] == '>' {
		q.spans.MinDuration = d
		q.addFlag("min-duration", t.value)
	} else {
		q.spans.MaxDuration = d
		q.addFlag("max-duration", t.value)
	}
	return nil
}

func (q *question) addAttribute(to *match.Condition, t term) error {
	q.addFlag("attr", t.key+t.sign+t.value)
	return to.Compare(t.key, t.sign, t.value)
}

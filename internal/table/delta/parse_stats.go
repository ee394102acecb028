package delta

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"
)

// ParseStats reads a file's statistics. Missing or broken ones come back empty.
func ParseStats(text string) Stats {
	if stats, ok := parseOwnStats(text); ok {
		return stats
	}
	return parseAnyStats(text)
}

func parseAnyStats(text string) (stats Stats) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&stats) != nil {
		return Stats{}
	}
	return stats
}

// parseOwnStats knows only the form that EncodeStats gives, and no escapes. Each search parses the statistics of all
// its files, and with the general decoder that takes longer than to ask their indexes.
func parseOwnStats(text string) (stats Stats, _ bool) {
	p := statsParser{rest: text}
	p.expect(`{"numRecords":`)
	rows, err := strconv.ParseInt(p.number(), 10, 64)
	stats.NumRecords = &rows
	stats.MinValues = p.object(`,"minValues":{`)
	stats.MaxValues = p.object(`,"maxValues":{`)
	stats.NullCount = p.object(`,"nullCount":{`)
	return stats, err == nil && !p.hasFailed && p.rest == "}"
}

type statsParser struct {
	rest      string
	hasFailed bool
}

func (p *statsParser) check(holds bool) { p.hasFailed = p.hasFailed || !holds }

func (p *statsParser) skip(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *statsParser) expect(prefix string) { p.check(p.skip(prefix)) }

func (p *statsParser) object(start string) map[string]any {
	p.expect(start)
	members, _, _ := strings.Cut(p.rest, "}")
	values := make(map[string]any, strings.Count(members, `":`))
	for !p.hasFailed && !p.skip("}") {
		if len(values) > 0 {
			p.expect(",")
		}
		name := p.text()
		if p.expect(":"); strings.HasPrefix(p.rest, `"`) {
			values[name] = p.text()
		} else {
			values[name] = json.Number(p.number())
		}
	}
	return values
}

func (p *statsParser) text() (text string) {
	p.expect(`"`)
	text, p.rest, _ = strings.Cut(p.rest, `"`)
	for i := range len(text) {
		p.check(text[i] >= ' ' && text[i] != '\\')
	}
	p.check(utf8.ValidString(text))
	return text
}

func (p *statsParser) number() (number string) {
	end, isWhole := 0, true
	for ; end < len(p.rest) && p.rest[end] != ',' && p.rest[end] != '}'; end++ {
		isWhole = isWhole && '0' <= p.rest[end] && p.rest[end] <= '9'
	}
	number, p.rest = p.rest[:end], p.rest[end:]
	if isWhole {
		p.check(end == 1 || end > 1 && number[0] != '0')
	} else {
		p.check(strings.Trim(number, "0123456789+-.e") == "" && json.Valid([]byte(number)))
	}
	return number
}

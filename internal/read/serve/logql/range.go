package logql

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// Range aggregates logs in a window of time that slides.
type Range struct {
	*Logs
	*Function
	// A window ends Offset before its step. It leaves its start out, and includes its end.
	Window, Offset time.Duration
	Grouping
	// Unwraps says that a log's value is its entry's Value. Otherwise it is 1, or with OfBytes the length of its line.
	Unwraps bool
	// Text is the same for two ranges only if they make the same entries of all logs.
	Text string

	quantile   float64
	isGrouped  bool
	unwrapName string
}

// Function is a way to aggregate the values in a window.
type Function struct {
	// OfBytes says that it measures lines. IsOrdered says that it goes by the order of the logs within a window.
	OfBytes, IsOrdered bool

	// One that takes lines cannot unwrap, and one that takes values must.
	takesLines, takesValues bool
	perSecond               bool
	// absorbs is the vector aggregation that gives the same as this function would of the series' logs together.
	absorbs string
	// Without one of these, it adds the values up.
	merge     merge
	newSeries func(*Range) Series
	// finish, if set, gives a summary's result. Otherwise that is its value.
	finish func(summary) float64
}

const absence = "absent_over_time"

var functions = map[string]*Function{
	"count_over_time":    {takesLines: true, absorbs: "sum"},
	"rate":               {perSecond: true, absorbs: "sum"},
	"bytes_over_time":    {takesLines: true, OfBytes: true, absorbs: "sum"},
	"bytes_rate":         {takesLines: true, OfBytes: true, perSecond: true, absorbs: "sum"},
	absence:              {},
	"sum_over_time":      {takesValues: true, absorbs: "sum"},
	"avg_over_time":      {takesValues: true, finish: average},
	"min_over_time":      {takesValues: true, absorbs: "min", merge: leastOf},
	"max_over_time":      {takesValues: true, absorbs: "max", merge: greatestOf},
	"first_over_time":    {takesValues: true, IsOrdered: true, merge: firstOf},
	"last_over_time":     {takesValues: true, IsOrdered: true, merge: lastOf},
	"stdvar_over_time":   {takesValues: true, merge: spreadOf, finish: variance},
	"stddev_over_time":   {takesValues: true, merge: spreadOf, finish: deviation},
	"quantile_over_time": {takesValues: true, newSeries: newQuantiles},
	"rate_counter":       {takesValues: true, IsOrdered: true, newSeries: newCounter},
}

// Sum returns the range that counts some logs, or with ofBytes adds up their lengths. The text is their query.
func Sum(logs *Logs, text string, ofBytes bool, by Grouping, window time.Duration) *Range {
	r := &Range{Logs: logs, Function: functions["count_over_time"], Window: window, Grouping: by, Text: text}
	if ofBytes {
		r.Function = functions["bytes_over_time"]
	}
	return r
}

// absorb lets the range do the work of an aggregation around it, if it can. It then needs no series for each set of
// labels, and reads only the labels that the aggregation keeps.
func (r *Range) absorb(operator string, by Grouping) bool {
	if r.isGrouped || operator != r.absorbs {
		return false
	}
	r.group(by)
	return true
}

// group leaves the unwrapped label out unless it is asked for, since each value would otherwise have its own series.
func (r *Range) group(by Grouping) {
	if r.Grouping = by; by.Without && r.Unwraps {
		r.Names = slices.Sorted(slices.Values(append(by.Names, r.unwrapName)))
	}
}

func (p *parser) rangeAggregation() term {
	function := p.keyword()
	p.next()
	r := &Range{Function: functions[function]}
	p.expect("(")
	if function == "quantile_over_time" {
		r.quantile = p.number()
		p.expect(",")
	} else if p.atNumber(0) {
		p.fail("%s takes no parameter", function)
	}
	p.logRange(r)
	p.expect(")")
	if r.Unwraps && r.takesLines {
		p.fail("%s counts lines, and takes no unwrap; sum_over_time adds values up", function)
	} else if !r.Unwraps && r.takesValues {
		p.fail("%s needs values; add | unwrap and the name of a label", function)
	}
	var by Grouping
	if by, r.isGrouped = p.grouping(); !r.isGrouped {
		by.Without = function != absence
	}
	r.group(by)
	name := fmt.Sprintf("logs:%d", len(p.metric.Ranges))
	p.metric.Ranges[name] = r
	if function == absence {
		return term{promQL: absenceOf(name, r.Logs)}
	}
	return term{promQL: name, only: r}
}

// absenceOf passes the selector on, since absent takes its result's labels from it.
func absenceOf(name string, logs *Logs) string {
	var matchers []string
	for _, m := range logs.Selector {
		if m.Name != model.MetricNameLabel {
			matchers = append(matchers, fmt.Sprintf("%q%s%+q", m.Name, m.Type, m.Value))
		}
	}
	return fmt.Sprintf("absent(%s{%s})", name, strings.Join(matchers, ","))
}

// logRange reads logs with a window. The stages may stand on either side of that, and parentheses around any start.
func (p *parser) logRange(r *Range) {
	open := 0
	for p.take("(") {
		open++
	}
	start := p.left
	r.Logs = p.selector()
	for {
		if !r.Unwraps {
			p.pipeline(r.Logs)
			p.unwrap(r)
		}
		switch {
		case r.Window == 0 && p.peek() == "[":
			r.Text += strings.Join(start[:len(start)-len(p.left)], " ")
			p.window(r)
			start = p.left
		case open > 0 && p.take(")"):
			open--
		case r.Window == 0:
			p.failToFind("a window such as [5m]")
			return
		case open > 0:
			p.failToFind(")")
			return
		default:
			r.Text += " " + strings.Join(start[:len(start)-len(p.left)], " ")
			return
		}
	}
}

func (p *parser) window(r *Range) {
	p.expect("[")
	if r.Window = p.duration(); r.Window <= 0 {
		p.fail("a window must be a duration such as 5m, and longer than zero")
	}
	if strings.HasPrefix(p.peek(), ":") {
		p.refuse("a subquery")
	}
	p.expect("]")
	if p.take("offset") {
		r.Offset = time.Duration(p.sign()) * p.duration()
	}
}

func (p *parser) duration() time.Duration {
	d, err := parseDuration(p.peek())
	if err != nil {
		p.failToFind("a duration such as 5m")
	}
	p.next()
	return d
}

var conversions = map[string]quantity{"duration": readSeconds, "duration_seconds": readSeconds, "bytes": readBytes}

func (p *parser) atUnwrap() bool {
	return p.peek() == "|" && strings.EqualFold(p.ahead(1), "unwrap") && !isComparison(p.ahead(2))
}

// unwrap reads that stage if it follows, and the label filters after it.
func (p *parser) unwrap(r *Range) {
	if !p.atUnwrap() {
		return
	}
	p.left = p.left[2:]
	name, read := p.name(), quantity(readNumber)
	if p.take("(") {
		if read = conversions[name]; read == nil {
			p.refuse("the conversion %.50s", name)
		}
		name = p.name()
		p.expect(")")
	}
	r.Unwraps, r.unwrapName = true, name
	r.stages = append(r.stages, stage{Needs: Needs{Labels: []string{name}}, run: func(e *Entry) bool {
		text := e.Labels.Get(name)
		if text == "" {
			return false
		}
		var err error
		if e.Value, err = read(text); err != nil {
			e.Value = 0
			e.fail("SampleExtractionErr", fmt.Sprintf("%s is %.100q, which cannot be unwrapped", name, text))
		}
		return true
	}})
	for p.take("|") {
		if p.atStage() {
			p.fail("only label filters may follow unwrap, not %s", p.peek())
		}
		r.stages = append(r.stages, p.labelFilterStage(r.Logs))
	}
}

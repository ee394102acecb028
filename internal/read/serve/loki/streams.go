package loki

import (
	"strconv"
	"strings"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
)

// categorizeLabels is the flag by which a client asks to be told the origin of each label.
const categorizeLabels = "categorize-labels"

// streams has its members in the order in which Grafana must read them.
type streams struct {
	ResultType    string   `json:"resultType"`
	EncodingFlags []string `json:"encodingFlags,omitempty"`
	Result        []stream `json:"result"`
}

type stream struct {
	Labels labels.Labels `json:"stream"`
	Values [][]any       `json:"values"`
}

type categories struct {
	Metadata map[string]string `json:"structuredMetadata,omitempty"`
	Parsed   map[string]string `json:"parsed,omitempty"`
}

// streamsOf groups lines by all their labels. If the request asks for categorizeLabels, it groups them by their
// stream's labels alone, and gives the other labels with each line.
func streamsOf(q *api.Query, found []line) streams {
	categorize := strings.Contains(q.Header.Get("X-Loki-Response-Encoding-Flags"), categorizeLabels)
	answer := streams{ResultType: "streams", Result: []stream{}}
	if categorize {
		answer.EncodingFlags = []string{categorizeLabels}
	}
	places := map[string]int{}
	for _, l := range found {
		set, value := l.labels[logql.Stream], []any{strconv.FormatInt(l.Time.UnixNano(), 10), l.text}
		if categorize {
			value = append(value, categories{l.labels[logql.Metadata].Map(), l.labels[logql.Parsed].Map()})
		} else {
			set = union(l.labels[:])
		}
		key := string(set.Bytes(nil))
		if _, isKnown := places[key]; !isKnown {
			places[key], answer.Result = len(answer.Result), append(answer.Result, stream{Labels: set})
		}
		to := &answer.Result[places[key]]
		to.Values = append(to.Values, value)
	}
	return answer
}

func union(sets []labels.Labels) labels.Labels {
	var all []labels.Label
	for _, set := range sets {
		set.Range(func(l labels.Label) { all = append(all, l) })
	}
	return labels.New(all...)
}

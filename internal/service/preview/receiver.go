package preview

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/otlpfile"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Post is an HTTP request to the collector's OTLP receiver, which reads far fewer forms than an import does.
type Post struct {
	Signal request.Signal // that of the path
	Body   []byte
	JSON   bool
}

// PostOfJSON sends a body to the path of the signal that it names.
func PostOfJSON(body []byte) Post {
	chosen, isRefused := Post{request.Logs, body, true}, false
	for _, signal := range request.Signals {
		post := Post{signal, body, true}
		r, err := post.decode()
		if err == nil && r.Records() > 0 {
			return post
		}
		if err != nil && !isRefused {
			chosen, isRefused = post, true
		}
	}
	return chosen
}

// decode makes the very calls that the receiver makes, and then the exporter's check.
func (p Post) decode() (*request.Request, error) {
	r := request.New(p.Signal)
	var into interface {
		UnmarshalJSON([]byte) error
		UnmarshalProto([]byte) error
	}
	switch p.Signal {
	case request.Logs:
		into = plogotlp.NewExportRequestFromLogs(r.Logs)
	case request.Metrics:
		into = pmetricotlp.NewExportRequestFromMetrics(r.Metrics)
	case request.Traces:
		into = ptraceotlp.NewExportRequestFromTraces(r.Traces)
	}
	unmarshal := into.UnmarshalProto
	if p.JSON {
		unmarshal = into.UnmarshalJSON
	}
	if err := unmarshal(p.Body); err != nil || r.Records() == 0 {
		return r, err
	}
	return r, r.Check()
}

const onlyImport = "Only `lakehouse import` reads this form."

// Receive shows the rows that the collector would store of a post. It returns an error if that would be refused.
// Since the receiver passes over what it does not know, warn is told if an import would store more.
func (t *Test) Receive(ctx context.Context, p Post, warn func(text string)) error {
	received, refusal := p.decode()
	var leftOut []string
	imported, fault := t.importOf(ctx, p, func(line int, what string) {
		leftOut = append(leftOut, fmt.Sprintf("line %d: %s", line, what))
	})
	if refusal != nil {
		return p.explain(refusal, fault, len(imported) > 0)
	}
	if fault != nil {
		warn(fmt.Sprintf("The receiver would answer 200, but the payload has a fault at %v", fault))
	}
	if shortfall := p.shortfall(received, imported); shortfall != "" {
		warn(shortfall)
	}
	for _, text := range leftOut {
		warn(text)
	}
	t.add(ctx, t.newConverters(), received)
	return ctx.Err()
}

// explain words the receiver's refusal. An import's fault, if it has one too, has a line and plainer words.
func (p Post) explain(refusal, fault error, isImported bool) error {
	status := http.StatusBadRequest
	if !utf8.ValidString(refusal.Error()) {
		status = http.StatusInternalServerError // The error quotes half a character, and so cannot be encoded.
	}
	answer := fmt.Sprintf("The receiver would answer %d at /v1/%s, and store nothing", status, p.Signal)
	switch {
	case fault != nil:
		return fmt.Errorf("%s: %w", answer, fault)
	case isImported:
		return fmt.Errorf("%s: %s. %s", answer, plainly(refusal), onlyImport)
	}
	return fmt.Errorf("%s: %s", answer, plainly(refusal))
}

// importOf returns the requests with records that an import would find in a post's body.
func (t *Test) importOf(
	ctx context.Context, p Post, leftOut func(line int, what string),
) (found []*request.Request, _ error) {
	importing := Test{MaxBytes: t.MaxBytes, Decoder: otlpfile.Decoder{Signal: &p.Signal, LeftOut: leftOut}}
	err := importing.eachRequest(ctx, bytes.NewReader(p.Body), func(_ otlpfile.Message, r *request.Request) {
		if r.Records() > 0 {
			found = append(found, r)
		}
	})
	return found, err
}

// shortfall says what the receiver would miss of an import's requests. It is empty if both read the same.
func (p Post) shortfall(received *request.Request, imported []*request.Request) string {
	if len(imported) == 0 {
		return ""
	}
	const accepts = "The receiver would answer 200, but "
	first, got := imported[0], received.Records()
	switch {
	case first.Signal != p.Signal && got == 0 && PostOfJSON(p.Body).Signal == first.Signal:
		return fmt.Sprintf(accepts+"at /v1/%s it stores no %s.", p.Signal, first.Signal)
	case got == 0:
		return accepts + "store nothing. " + onlyImport
	case len(imported) > 1:
		return fmt.Sprintf(accepts+"read only the first of the %d requests. %s", len(imported), onlyImport)
	case got < first.Records():
		return fmt.Sprintf(accepts+"store only %d of the %s. %s",
			got, english.Plural(first.Records(), "record", ""), onlyImport)
	case !isSame(received, first):
		return accepts + "leave out or change some values. " + onlyImport
	}
	return ""
}

func isSame(a, b *request.Request) bool {
	first, firstErr := a.Proto()
	second, secondErr := b.Proto()
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}

// atReceiver says how the receiver would treat a message otherwise than the import that made a request of it.
func atReceiver(m otlpfile.Message, imported *request.Request) string {
	post := Post{imported.Signal, m.Data, m.JSON}
	received, err := post.decode()
	switch {
	case imported.Records() == 0:
		return ""
	case err != nil:
		return post.explain(err, nil, true).Error()
	}
	return post.shortfall(received, []*request.Request{imported})
}

// plainly shortens an error of pdata's JSON decoder, which quotes the place twice.
func plainly(err error) string {
	if errors.Is(err, io.EOF) {
		return "the body is empty or cut short"
	}
	text, _, _ := strings.Cut(err.Error(), ", bigger context")
	return strings.ToValidUTF8(strings.Join(strings.Fields(text), " "), "")
}

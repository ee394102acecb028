package otlpfile

import (
	"fmt"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

const bothSignals = "holds both %s and %s; give each signal a message of its own"

// search looks for requests in the next value, since other programs wrap them in objects of their own.
// Outermost names the message's member in which the value lies, for the report of whatever else is found there.
func (t *tidier) search(outermost string) error {
	token, err := t.in.ReadToken()
	switch kind := token.Kind(); {
	case err != nil:
		return err
	case kind == '{' || kind == '[':
		for err == nil && t.hasMore() {
			if kind == '{' {
				err = t.searchMember(outermost)
			} else {
				err = t.search(outermost)
			}
		}
		return t.end(err)
	case kind != 'n' && token.String() != "":
		t.unknown.add(t.finding("%q is not part of an OTLP request", outermost))
	}
	return nil
}

func (t *tidier) searchMember(outermost string) error {
	name, err := t.name()
	if err != nil {
		return err
	}
	if outermost == "" {
		outermost = shorten(name)
		t.noteScopes(name)
	}
	for _, signal := range request.Signals {
		root := requestShapes[signal].named(name)
		if root == nil {
			continue
		}
		// "batches" is a common word, which a wrapper may also use for a count.
		isOwnName := fold(string(name)) == fold(root.name)
		if next := t.in.PeekKind(); isOwnName || next == '[' || next == 'n' {
			return t.resources(signal, root)
		}
		break
	}
	return t.search(outermost)
}

// resources copies a signal's list of resources. pdata joins the lists if there are several.
func (t *tidier) resources(signal request.Signal, root *field) error {
	t.isOTLP = true
	if t.in.PeekKind() == 'n' {
		return t.in.SkipValue()
	}
	offset, before := t.in.InputOffset(), len(t.out)
	t.writeName(root)
	start := len(t.out)
	if err := t.list(root); err != nil {
		return err
	}
	switch {
	case string(t.out[start:]) == "[]": // A writer may list every signal, and fill only one.
		t.out = t.out[:before]
	case t.signal != nil && *t.signal != signal:
		return finding{offset, fmt.Sprintf(bothSignals, t.signal, signal)}
	default:
		t.signal = &signal
	}
	return nil
}

// resourcesOf returns the only field of a signal's request.
func resourcesOf(signal request.Signal) *field { return requestShapes[signal].byNumber[1] }

// noteScopes takes the name of one of the message's own members.
func (t *tidier) noteScopes(name []byte) {
	for _, signal := range request.Signals {
		if f := resourcesOf(signal).shape.named(name); f != nil && f.content && !slices.Contains(t.bare, signal) {
			t.bare = append(t.bare, signal)
		}
	}
}

// bareResource reads the message again, as one resource with no request around it. Java's logging exporter writes so.
func (t *tidier) bareResource(data []byte) error {
	signal := t.bare[0]
	if len(t.bare) > 1 {
		return fmt.Errorf(bothSignals, signal, t.bare[1])
	}
	t.reset(data)
	t.isOTLP, t.signal = true, &signal
	t.writeName(resourcesOf(signal))
	t.out = append(t.out, '[')
	err := t.object(resourcesOf(signal))
	t.out = append(t.out, ']')
	return err
}

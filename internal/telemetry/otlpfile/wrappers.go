package otlpfile

import (
	"fmt"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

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
		const both = "holds both %s and %s; give each signal a message of its own"
		return finding{offset, fmt.Sprintf(both, t.signal, signal)}
	default:
		t.signal = &signal
	}
	return nil
}

package otlpfile

import (
	"fmt"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

const bothSignals = "holds both %s and %s; give each signal a message of its own"

// search looks for requests in the next value, since other programs wrap them in objects of their own.
// Outermost names the message's member in which the value lies, for the report of whatever else is found there.
func (s *standardiser) search(outermost string) error {
	token, err := s.in.ReadToken()
	switch kind := token.Kind(); {
	case err != nil:
		return err
	case kind == '{' || kind == '[':
		for err == nil && s.hasMore() {
			if kind == '{' {
				err = s.searchMember(outermost)
			} else {
				err = s.search(outermost)
			}
		}
		return s.end(err)
	case kind != 'n' && token.String() != "":
		s.unknown.add(s.finding("%q is not part of an OTLP request", outermost))
	}
	return nil
}

func (s *standardiser) searchMember(outermost string) error {
	name, err := s.name()
	if err != nil {
		return err
	}
	if outermost == "" {
		outermost = shorten(name)
		s.noteScopes(name)
	}
	for _, signal := range request.Signals {
		root := requestShapes[signal].named(name)
		if root == nil {
			continue
		}
		// "batches" is a common word, which a wrapper may also use for a count.
		isOwnName := fold(string(name)) == fold(root.name)
		if next := s.in.PeekKind(); isOwnName || next == '[' || next == 'n' {
			return s.resources(signal, root)
		}
		break
	}
	return s.search(outermost)
}

// resources copies a signal's list of resources. pdata joins the lists if there are several.
func (s *standardiser) resources(signal request.Signal, root *field) error {
	s.isOTLP = true
	if s.in.PeekKind() == 'n' {
		return s.in.SkipValue()
	}
	offset, before := s.in.InputOffset(), len(s.out)
	s.writeName(root)
	start := len(s.out)
	if err := s.list(root); err != nil {
		return err
	}
	switch {
	case string(s.out[start:]) == "[]": // A writer may list every signal, and fill only one.
		s.out = s.out[:before]
	case s.signal != nil && *s.signal != signal:
		return finding{offset, fmt.Sprintf(bothSignals, s.signal, signal)}
	default:
		s.signal = &signal
	}
	return nil
}

// resourcesOf returns the only field of a signal's request.
func resourcesOf(signal request.Signal) *field { return requestShapes[signal].byNumber[1] }

// noteScopes takes the name of one of the message's own members.
func (s *standardiser) noteScopes(name []byte) {
	for _, signal := range request.Signals {
		if f := resourcesOf(signal).shape.named(name); f != nil && f.content && !slices.Contains(s.bare, signal) {
			s.bare = append(s.bare, signal)
		}
	}
}

// bareResource reads the message again, as one resource with no request around it. Java's logging exporter writes so.
func (s *standardiser) bareResource(data []byte) error {
	signal := s.bare[0]
	if len(s.bare) > 1 {
		return fmt.Errorf(bothSignals, signal, s.bare[1])
	}
	s.reset(data)
	s.isOTLP, s.signal = true, &signal
	s.writeName(resourcesOf(signal))
	s.out = append(s.out, '[')
	err := s.object(resourcesOf(signal))
	s.out = append(s.out, ']')
	return err
}

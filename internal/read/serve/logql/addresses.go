package logql

import (
	"net/netip"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
)

// atAddresses reports whether ip( follows so many other tokens.
func (p *parser) atAddresses(others int) bool {
	return strings.EqualFold(p.ahead(others), "ip") && p.ahead(others+1) == "("
}

// addresses reads ip("…"), and returns the search for a text that has one of its addresses.
func (p *parser) addresses() needle.Search {
	p.expect("ip")
	p.expect("(")
	text := strings.TrimSpace(p.text())
	p.expect(")")
	isWanted := addressTest(text)
	if isWanted == nil {
		p.fail("ip() needs an address, a range such as 10.0.0.1-10.0.0.9 or a network, not %.100q", text)
	}
	search := needle.Search{Finds: func(line string) bool { return hasAddress(line, isWanted) }}
	if only, err := netip.ParseAddr(text); err == nil && only.Is4() { // It has only one spelling.
		search.Needles = needle.Exactly(text).Needles
	}
	return search
}

func addressTest(text string) func(netip.Addr) bool {
	if network, err := netip.ParsePrefix(text); err == nil {
		return network.Contains
	}
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, _ := netip.ParseAddr(strings.TrimSpace(from))
	last, _ := netip.ParseAddr(strings.TrimSpace(to))
	if !first.IsValid() || first.BitLen() != last.BitLen() || last.Less(first) {
		return nil
	}
	return func(a netip.Addr) bool { return !a.Less(first) && !last.Less(a) }
}

func isOfIPv4(b byte) bool { return '0' <= b && b <= '9' || b == '.' }

// isOfIPv6 takes every letter, so that the end of a word is not taken for the start of an address.
func isOfIPv6(b byte) bool { return needle.IsWordByte(b) || b == '.' || b == ':' }

// hasAddress tries each longest run of the characters that an address may have.
func hasAddress(text string, isWanted func(netip.Addr) bool) bool {
	passes := func(run string) bool {
		a, err := netip.ParseAddr(run)
		return err == nil && isWanted(a)
	}
	return hasRun(text, isOfIPv4, func(run string) bool {
		run = strings.Trim(run, ".")
		return strings.Count(run, ".") == 3 && passes(run)
	}) || hasRun(text, isOfIPv6, func(run string) bool {
		if run = strings.Trim(run, "."); !strings.Contains(run, "::") && strings.Count(run, ":") < 6 {
			return false
		}
		_, afterKey, _ := strings.Cut(run, ":") // The run may begin in a key, as in "source:2001:db8::1".
		return passes(run) || passes(strings.TrimSuffix(run, ":")) || !isAddress(run) && passes(afterKey)
	})
}

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

func hasRun(text string, belongs func(byte) bool, passes func(run string) bool) bool {
	for start := 0; start < len(text); {
		end := skip(text, start, belongs)
		if end > start && passes(text[start:end]) {
			return true
		}
		start = end + 1
	}
	return false
}

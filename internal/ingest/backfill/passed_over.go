package backfill

import "fmt"

// passedOver counts a file's messages that cannot be decoded, though an earlier import has gone past them.
// The first release stored what it understood of such a message. It must not put the rest of its file out of reach.
type passedOver struct {
	count int
	// Line and cause are those of the first. A file may have one in every line, so the rest are only counted.
	line  int
	cause error
}

func (p *passedOver) add(line int, cause error) {
	if p.count == 0 {
		p.line, p.cause = line, cause
	}
	p.count++
}

func (p *passedOver) String() string {
	which := "This message counts"
	if p.count > 1 {
		which = fmt.Sprintf("This message, and %d more that cannot be read, count", p.count-1)
	}
	return fmt.Sprintf("%v\n  %s as imported: an earlier import has stored what it understood.", p.cause, which)
}

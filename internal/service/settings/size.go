package settings

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes, which may be written with a unit.
type Size int64

// SmallestSize is the least that anyone means for a file or a journal. A smaller number has lost its unit.
const SmallestSize Size = 64 << 10

// Check refuses a size below SmallestSize.
func (s Size) Check() error {
	if s < SmallestSize {
		return fmt.Errorf("is only %d bytes, and must be at least %s; give a unit, as in 256MiB", s, SmallestSize)
	}
	return nil
}

// UnmarshalText reads a size such as 256MiB or 1 GB.
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(strings.TrimSpace(string(text)))
	if err != nil || n > math.MaxInt64 || strings.Contains(string(text), ",") {
		return fmt.Errorf("%q is no size; give bytes, or a number with a unit such as 256MiB or 1GB", text)
	}
	*s = Size(n)
	return nil
}

func (s Size) String() string { return strings.ReplaceAll(humanize.IBytes(uint64(s)), " ", "") }

// Set and Type make a Size a command-line flag.
func (s *Size) Set(text string) error { return s.UnmarshalText([]byte(text)) }

// Type names the flag's kind of value.
func (*Size) Type() string { return "size" }

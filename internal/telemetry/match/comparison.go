package match

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Comparison is met only by a row that has the attribute. With "!=", none of its values there may be the Value.
// With ">", ">=", "<" and "<=", one of them must be a number that compares so.
type Comparison struct{ Key, Operator, Value string }

var attributeForm = regexp.MustCompile(`(?s)^([^=<>]+?)( *)(!=|>=|<=|==|=|>|<)(.*)$`)

// AddAttribute adds a part as people type it, such as user.id=42 or status>=500.
func (c *Condition) AddAttribute(text string) error {
	parts := attributeForm.FindStringSubmatch(text)
	if parts == nil {
		return errors.New("give KEY=VALUE, such as user.id=42, or compare with !=, >, >=, < or <=")
	}
	key, operator, value := parts[1], parts[3], parts[4]
	if isSpaced := parts[2] != ""; isSpaced {
		value = strings.TrimSpace(value)
	}
	return c.Compare(key, operator, value)
}

// Compare is AddAttribute for parts that have been told apart, so that a key may have any character.
func (c *Condition) Compare(key, operator, value string) error {
	switch operator {
	case "==":
		return fmt.Errorf("write %s=%s, with one equals sign", key, value)
	case "=":
		if c.Attributes == nil {
			c.Attributes = Attributes{}
		}
		c.Attributes[key] = append(c.Attributes[key], value)
		return nil
	case "!=":
	default:
		value = strings.TrimSpace(value)
		if _, isNumber := compareNumbers(value, "0"); !isNumber {
			return fmt.Errorf("%s compares numbers, and %q is none", operator, value)
		}
	}
	c.Comparisons = append(c.Comparisons, Comparison{key, operator, value})
	return nil
}

// admits reports whether a text is a number on the right side of the Value.
func (c Comparison) admits(text string) bool {
	order, areNumbers := compareNumbers(text, c.Value)
	if order == 0 {
		return areNumbers && strings.HasSuffix(c.Operator, "=")
	}
	return areNumbers && (order > 0) == strings.HasPrefix(c.Operator, ">")
}

// compareNumbers is exact for whole numbers, which may be too large for a double.
func compareNumbers(a, b string) (order int, areNumbers bool) {
	wholeA, errA := strconv.ParseInt(a, 10, 64)
	wholeB, errB := strconv.ParseInt(b, 10, 64)
	if errA == nil && errB == nil {
		return cmp.Compare(wholeA, wholeB), true
	}
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	return cmp.Compare(x, y), errA == nil && errB == nil && !math.IsNaN(x) && !math.IsNaN(y)
}

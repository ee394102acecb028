package settings

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/confmap"
)

var daysOrWeeks = regexp.MustCompile(`[0-9.]+[dw]`)

// ParseDuration is time.ParseDuration with two more units: d is 24 hours, and w is 7 days.
func ParseDuration(text string) (time.Duration, error) {
	inHours := daysOrWeeks.ReplaceAllStringFunc(text, func(part string) string {
		number, err := strconv.ParseFloat(part[:len(part)-1], 64)
		if err != nil {
			return part
		}
		if strings.HasSuffix(part, "w") {
			number *= 7
		}
		return strconv.FormatFloat(number*24, 'f', -1, 64) + "h"
	})
	d, err := time.ParseDuration(inHours)
	if err != nil {
		const advice = "give a number with a unit, such as 500ms, 30s, 5m, 12h, 30d or 2w"
		return 0, fmt.Errorf("%q is no duration; %s", text, advice)
	}
	return d, nil
}

// RespellDurations rewrites each duration among the settings of a T as the collector's decoder wants it,
// which knows no days. The fields stay time.Durations that way, the collector's own among them.
// It refuses a bare number other than zero, which the decoder would take for nanoseconds.
// It does not look into lists, whose items must call it themselves.
func RespellDurations[T any](conf *confmap.Conf) error {
	respelled := map[string]any{}
	var faults []error
	for _, key := range conf.AllKeys() {
		value := conf.Get(key)
		if value == nil || !isDuration(reflect.TypeFor[T](), strings.Split(key, confmap.KeyDelimiter)) {
			continue
		}
		d, err := ParseDuration(fmt.Sprint(value))
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", strings.ReplaceAll(key, confmap.KeyDelimiter, "."), err))
		}
		respelled[key] = d.String()
	}
	if len(faults) > 0 {
		return errors.Join(faults...)
	}
	return conf.Merge(confmap.NewFromStringMap(respelled))
}

// isDuration reports whether a path of keys leads from a type to a duration.
func isDuration(t reflect.Type, path []string) bool {
	switch {
	case t.Kind() == reflect.Pointer:
		return isDuration(t.Elem(), path)
	case len(path) == 0 || t.Kind() != reflect.Struct:
		return len(path) == 0 && t == reflect.TypeFor[time.Duration]()
	case strings.HasPrefix(t.Name(), "Optional["):
		get, _ := reflect.PointerTo(t).MethodByName("Get")
		return isDuration(get.Type.Out(0), path)
	}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("mapstructure"), ",")
		if name == path[0] && isDuration(field.Type, path[1:]) || options == "squash" && isDuration(field.Type, path) {
			return true
		}
	}
	return false
}

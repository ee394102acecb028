package attribute

import (
	"bytes"
	"encoding/json"
)

// Pair is a key with its value as text.
type Pair struct{ Key, Value string }

// List has attributes in the order in which they were sent.
type List []Pair

// Get returns a key's first value, or "".
func (l List) Get(key string) string {
	for _, p := range l {
		if p.Key == key {
			return p.Value
		}
	}
	return ""
}

// Map returns the attributes in the form in which package render prints them.
func (l List) Map() map[string]any {
	values := make(map[string]any, len(l))
	for _, p := range l {
		values[p.Key] = p.Value
	}
	return values
}

// Parse reads a JSON object. A value that is no string stays JSON, and null is empty. What is no object gives nothing.
func Parse(object []byte) (members List) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		key, err := decoder.Token()
		var raw json.RawMessage
		if err != nil || decoder.Decode(&raw) != nil {
			break
		}
		var value string
		if json.Unmarshal(raw, &value) != nil {
			value = string(raw)
		}
		name, _ := key.(string)
		members = append(members, Pair{name, value})
	}
	return members
}

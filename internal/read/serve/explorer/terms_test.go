package explorer

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASearchIsReadAsPeopleTypeIt(t *testing.T) {
	for text, want := range map[string][]term{
		"  ":                        nil,
		"timeout\u00a0 *refus*\n*":  {{value: "timeout"}, {value: "refus", isPart: true}},
		`"card declined" “a \ b”`:   {{value: "card declined"}, {value: `a \ b`}},
		`*"a *"* "say \"x\"\n"`:     {{value: "a *", isPart: true}, {value: "say \"x\"\n"}},
		"http://a/b?c=d 12:30 it's": {{value: "http://a/b?c=d"}, {value: "12:30"}, {value: "it's"}},
		`service:"web shop" level:W`: {
			{key: "service", sign: ":", value: "web shop"}, {key: "level", sign: ":", value: "W"},
		},
		`a.b>=5 "c d"!="" größe=*`: {
			{key: "a.b", sign: ">=", value: "5"}, {key: "c d", sign: "!="}, {key: "größe", sign: "=", value: "*"},
		},
	} {
		got, err := termsOf(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{
		`"open`: "not closed", `a="b c`: "not closed", "service: web": "no value",
	} {
		_, err := termsOf(text)
		require.ErrorContains(t, err, want, text)
	}
}

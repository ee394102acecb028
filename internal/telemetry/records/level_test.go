package records

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALevelIsANameInAnyCaseOrANumber(t *testing.T) {
	for text, want := range map[string]Severity{
		"trace": 1, "Debug": 5, "INFO": 9, "warn": 13, "Warning": 13, "error": 17, "error3": 19, "fatal": 21, "24": 24,
	} {
		got, err := ParseSeverity(text)
		require.NoError(t, err)
		require.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "0", "25", "-1", "loud", "error5"} {
		_, err := ParseSeverity(text)
		require.ErrorContains(t, err, "from 1 to 24", text)
	}
}

package settings

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestDurationsTakeDaysAndWeeks(t *testing.T) {
	for text, hours := range map[string]time.Duration{"0": 0, "30d": 720, "1.5d": 36, "2w1d3h": 363, "-1d": -24} {
		d, err := ParseDuration(text)
		require.NoError(t, err)
		require.Equal(t, hours*time.Hour, d, text)
	}
	for _, text := range []string{"", "30", "d", "1.2.3d", "30 days", "1y", "999999w"} {
		_, err := ParseDuration(text)
		require.ErrorContains(t, err, "is no duration", text)
	}
}

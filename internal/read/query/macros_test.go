package query

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

func TestMacros(t *testing.T) {
	session := open(t, tabletest.Memory(), Options{})
	for call, want := range map[string]string{
		"duration_ms(1767268800000000000, 1767268800001500000)":                             "1.5",
		"duration_ms(timestamptz '2026-01-01 00:00:00', timestamptz '2026-01-01 00:00:02')": "2000",
		"duration_ms(1, null::bigint)":                                                      "<nil>",

		"attribute_number(map{'total': '1000.5'}, 'total')": "1000.5",
		"attribute_number(map{'total': 'many'}, 'total')":   "<nil>",
		"attribute_number(map{'total': 'NaN'}, 'total')":    "<nil>",
		"attribute_number(map{'total': '1'}, 'other')":      "<nil>",

		"histogram_quantile(0.25, [10, 20], [4, 4, 0])":           "5",
		"histogram_quantile(0.75, [10, 20], [4, 4, 0])":           "15",
		"histogram_quantile(1, [10, 20], [4, 4, 0])":              "20",
		"histogram_quantile(0, [10, 20], [0, 4, 0])":              "10",
		"histogram_quantile(0.99, [10, 20], [1, 1, 8])":           "20",
		"histogram_quantile(0.25, [-10, 20], [4, 4, 0])":          "-10",
		"histogram_quantile(0.5, [10, 20], [0, 0, 0])":            "<nil>",
		"histogram_quantile(95, [10, 20], [4, 4, 0])":             "<nil>",
		"histogram_quantile(0.5, null::double[], null::bigint[])": "<nil>",

		"histogram_quantile(0.95, [1, 2, 'inf'::double], [6, 3, 1, 0])":    "2",
		"histogram_quantile(0.9, [1, 2, 'inf'::double], [6, 3, 1, 0])":     "2",
		"histogram_quantile(0.5, [1, 2, 'inf'::double], [6, 3, 1, 0])":     "0.833",
		"histogram_quantile(1, [1, 2, 'inf'::double], [6, 3, 0, 1])":       "2",
		"histogram_quantile(0, [1, 2, 'inf'::double], [0, 0, 1, 0])":       "2",
		"histogram_quantile(0.25, ['-inf'::double, 10, 20], [0, 4, 4, 0])": "5",
		"histogram_quantile(0.25, ['-inf'::double, -10], [0, 4, 4])":       "-10",
		"histogram_quantile(0.25, ['-inf'::double, -10], [4, 4, 0])":       "-10",
		"histogram_quantile(0.5, ['inf'::double], [4, 0])":                 "<nil>",
		"histogram_quantile(0.5, ['-inf'::double, 'inf'], [0, 4, 0])":      "<nil>",
		"histogram_quantile(0.5, [1, 'nan'::double], [1, 4, 0])":           "<nil>",
		"histogram_quantile(0.5, []::double[], [4])":                       "<nil>",
		"histogram_quantile(0.5, []::double[], []::bigint[])":              "<nil>",
		"histogram_quantile('nan'::double, [10, 20], [4, 4, 0])":           "<nil>",

		// At scale 0 the buckets of index 1 and 2 are (2, 4] and (4, 8].
		"exponential_histogram_quantile(0.5, 0, 0, 1, [2, 2])":            "4",
		"exponential_histogram_quantile(0.75, 0, 0, 1, [2, 2])":           "5.657",
		"exponential_histogram_quantile(1, 1, 0, 2, [1, 1])":              "4",
		"exponential_histogram_quantile(1, -1, 0, 0, [1, 1])":             "16",
		"exponential_histogram_quantile(0.25, 0, 4, 1, [2, 2])":           "0",
		"exponential_histogram_quantile(0.25, 0, 0, 1, [2], 1, [1, 1])":   "-4",
		"exponential_histogram_quantile(0.75, 0, 0, 1, [2], null, null)":  "3.364",
		"exponential_histogram_quantile(0.5, 0, 0, null, null::bigint[])": "<nil>",
		"exponential_histogram_quantile(0.5, 0, 0, 0, []::bigint[])":      "<nil>",
		"exponential_histogram_quantile(1, 0, 0, 1023, [1]) / 1e308":      "1.798",
	} {
		require.Equal(t, []string{want}, answer(t, session, "select round("+call+", 3)"), call)
	}
}

func TestAttributeValuesAreThoseOfEveryLevel(t *testing.T) {
	session := open(t, tabletest.Memory(), Options{})
	const hidden, events = `'ss;;[[0,"k","a;b"],[1,"other","c"]]'`, `['{"attributes":{"k":7}}', '{"name":"k"}']`
	for arguments, want := range map[string]string{
		"map{'k': 'own'}, null":                           "[own]",
		"map{'other': 'x'}, 'ss'":                         "[]",
		"map{'k': 'own'}, " + hidden:                      "[own, a;b]",
		"map{'other': 'x'}, null, " + events + ", null":   "[7]",
		`null, null, null, ['{"attributes":{"k":null}}']`: "['']",
		`null, null, ['{"attributes":{"k":"v"}}']`:        "[v]",
	} {
		require.Equal(t, []string{want}, answer(t, session, "select attribute_values('k', "+arguments+")::text"))
	}
}

func TestADurationMayLieBetweenAggregates(t *testing.T) {
	session := open(t, tabletest.Memory(), Options{})
	for _, times := range []string{
		"(1000000), (2001000000)", "(timestamptz '2026-01-01 00:00:00'), (timestamptz '2026-01-01 00:00:02')",
		"(timestamp '2026-01-01 00:00:00'), (timestamp '2026-01-01 00:00:02')",
	} {
		from := " from (values " + times + ") v(t)"
		require.Equal(t, []string{"2000"}, answer(t, session, "select duration_ms(min(t), max(t))"+from))
		require.Equal(t, []string{"<nil>", "2000"},
			answer(t, session, "select duration_ms(lag(t) over (order by t), t)"+from+" order by t"))
	}
}

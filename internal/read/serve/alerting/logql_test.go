package alerting_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestRulesComputeWithCountsOfLogs(t *testing.T) {
	const all, errs = `{service_name=~".+"}`, `{service_name=~".+"} |= "error"`
	const rates = `sum(rate(` + all + `[1m])) by (service_name)`
	cases := []struct{ expr, want string }{
		{`sum(count_over_time(` + all + `[1m])) > 1e+1`, "[] 3.6e+01"},
		{`sum by (service_name) (rate(` + errs + `[1m])) / ` + rates, "[cart] 5e-01"},
		{`topk(1, sum by (service_name) (count_over_time(` + all + `[1m])))`, "[cart] 2.4e+01"},
		{`sum without (x) (count_over_time(` + errs + `[1m]) * 2) -1 # {a comment}`, "[cart] 2.3e+01"},
		{`sum(count_over_time({service_name="none"}[1m])) or vector(7)`, "[] 7e+00"},
		{`absent_over_time({service_name="search"} |= "error" [1m])`, "[search] 1e+00"},
		{`absent_over_time({service_name="search"}[1m])`, ""},
		{`max(bytes_over_time(` + errs + `[1m] offset 1m)) by (service_name)`, "[cart] 6e+01"},
		{rates + ` unless on (service_name) rate(` + errs + `[1m])`, "[search] 2e-01"},
	}
	var rules strings.Builder
	for _, c := range cases {
		fmt.Fprintf(&rules, "  - {alert: %q, expr: %[1]q}\n", c.expr)
	}
	simulate(t, rules.String(), func(w *world) {
		w.collect("cart", "error")
		w.collect("cart", "fine")
		w.collect("search", "fine")
		w.pass(3 * time.Minute)
		w.load()
		shown := w.rules()
		for _, c := range cases {
			require.Equal(w.t, "ok", shown[c.expr].Health, shown[c.expr].LastError)
			got := ""
			for _, alert := range shown[c.expr].Alerts {
				got += fmt.Sprintf("[%s] %s", alert.Labels["service_name"], alert.Value)
			}
			require.Equal(w.t, c.want, got, c.expr)
		}
	})
}

package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTestSaysOnceThatOnlyImportReadsAForm(t *testing.T) {
	const standard = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"severityNumber":17}]}]}]}` + "\n"
	_, messages := expect(t, 0, standard+standard, "test", "-")
	require.Empty(t, messages)
	byName := strings.Replace(standard, "17", `"ERROR"`, 1)
	_, messages = expect(t, 0, standard+byName+byName, "test", "-")
	require.Contains(t, messages, ":2: The receiver would answer 400")
	require.Equal(t, 1, strings.Count(messages, "Only `lakehouse import` reads this form."))
}

package service

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// These are definitions from a journal's list of tables of version 1. Never change them.
const (
	storedLake = `
envelope:
    site_id: {attribute: site, default: home, header: x-site}
format: delta
plain_strings: true
promote:
    - {attribute: "n", column: num, type: long}
schema: spotflow
`
	storedTable = storedLake + `table:
    columns: []
    name: paid
    promote:
        - {attribute: word, column: "", type: ""}
    schema: otel
    signals: [traces]
    streams: [shop/web]
    where: span.name == "pay"
`
	storedMapping = storedLake + `table:
    columns:
        - data_type: long
          default_value: 7
          name: c
          path: attributes.absent
          template: {content: "", language: ""}
          type: path
        - data_type: ""
          default_value: null
          name: d
          path: ""
          template: {content: Body('name'), language: ""}
          type: template
    name: mapped
    promote: []
    schema: ""
    signals: [traces]
    streams: []
    where: ""
`
)

func TestAStoredDefinitionGivesItsTableBack(t *testing.T) {
	lake, err := recall(storedTable)
	require.NoError(t, err)
	require.True(t, lake.PlainStrings)
	require.Equal(t, []string{"shop/web"}, lake.Tables[0].Streams)
	require.Equal(t, `span.name == "pay"`, lake.Tables[0].Where)
	row, _ := convertWith(t, lake, "otel_span_name", "site_id", "num", "word")
	require.JSONEq(t, `{"otel_span_name":"pay","site_id":"home","num":200,"word":"teapot"}`, row)

	lake, err = recall(storedMapping)
	require.NoError(t, err)
	row, _ = convertWith(t, lake, "c", "d")
	require.JSONEq(t, `{"c":7,"d":"pay"}`, row)
}

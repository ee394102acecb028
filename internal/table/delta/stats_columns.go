package delta

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// StatsColumns returns, in lower case, the columns of which a table's owner wants statistics. Nil is all of them.
func (m Metadata) StatsColumns() (map[string]bool, error) {
	wanted := map[string]bool{}
	if list, isSet := m.Configuration["delta.dataSkippingStatsColumns"]; isSet {
		for _, name := range listedColumn.FindAllString(list, -1) {
			name = strings.ToLower(strings.TrimSpace(name))
			if len(name) > 1 && name[0] == '`' && name[len(name)-1] == '`' {
				name = strings.ReplaceAll(name[1:len(name)-1], "``", "`")
			}
			wanted[name] = true
		}
		return wanted, nil
	}
	room, err := strconv.Atoi(m.Configuration["delta.dataSkippingNumIndexedCols"])
	if err != nil || room < 0 {
		return nil, nil
	}
	schema, err := m.Schema()
	if err != nil {
		return nil, err
	}
	for _, field := range schema.Fields() {
		if !slices.Contains(m.PartitionColumns, field.Name) {
			wanted[strings.ToLower(field.Name)] = room > 0
			room -= leaves(field.Type)
		}
	}
	return wanted, nil
}

// listedColumn matches one of a list of names. Between backticks, a comma is part of the name.
var listedColumn = regexp.MustCompile("(?:`[^`]*`|[^,`])+")

// leaves counts a column as the table property does: each member of a struct is one, and so is a whole list or map.
func leaves(t arrow.DataType) (count int) {
	members, isStruct := t.(*arrow.StructType)
	if !isStruct {
		return 1
	}
	for _, member := range members.Fields() {
		count += leaves(member.Type)
	}
	return count
}

// narrowStats leaves only the wanted columns in a file's statistics. Nil is all of them.
func narrowStats(text string, wanted map[string]bool) string {
	if wanted == nil || text == "" {
		return text
	}
	stats := ParseStats(text)
	for _, values := range []map[string]any{stats.MinValues, stats.MaxValues, stats.NullCount} {
		maps.DeleteFunc(values, func(name string, _ any) bool { return !wanted[strings.ToLower(name)] })
	}
	narrowed, _ := json.Marshal(stats) // It was JSON before.
	return string(narrowed)
}

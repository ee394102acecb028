package main

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/extension/admissionextension"
	"github.com/otel-lakehouse/lakehouse/extension/streamsextension"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/observe"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

var update = flag.Bool("update", false, "write the references in docs/reference again")

const generated = "<!-- Made from the code by `make generate`. -->\n\n"

func TestReferencesAreUpToDate(t *testing.T) {
	references := map[string]string{
		"settings.md": settingsReference(t),
		"columns.md":  columnsReference(),
		"commands.md": commandsReference(),
	}
	for name, text := range references {
		path := filepath.Join("../../docs/reference", name)
		if *update {
			require.NoError(t, os.WriteFile(path, []byte(generated+text), 0o644))
		}
		found, _ := os.ReadFile(path)
		require.Equal(t, generated+text, string(found), "run make generate")
	}
}

// A block of SQL in the docs runs on the shop's lake. A CSV block after it is its answer.
func TestEveryQueryInTheDocsRuns(t *testing.T) {
	lake := shopLake(t)
	do(t, "observe", lake, "self")
	t.Chdir("../..")
	block, answered := regexp.MustCompile("(?s)```sql\n(.*?)```\n(?:\n```csv\n(.*?)```)?"), 0
	for _, page := range append(manualPages(t), "README.md") {
		text, _ := os.ReadFile(page)
		for _, match := range block.FindAllStringSubmatch(string(text), -1) {
			out := do(t, "query", lake, match[1], "--format", "csv")
			require.Greater(t, strings.Count(out, "\n"), 1, "%s gives no rows", match[1])
			if match[2] != "" {
				require.Equal(t, match[2], out, match[1])
				answered++
			}
		}
	}
	require.GreaterOrEqual(t, answered, 6)
}

// fieldComments maps package.Type.Field to its comment, less the name that begins it.
func fieldComments(t *testing.T, dirs ...string) map[string]string {
	comments := map[string]string{}
	for _, dir := range dirs {
		names, _ := filepath.Glob("../../" + dir + "/*.go")
		for _, name := range names {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
			require.NoError(t, err)
			for node := range ast.Preorder(file) {
				spec, _ := node.(*ast.TypeSpec)
				if spec == nil {
					continue
				}
				members, ok := spec.Type.(*ast.StructType)
				if !ok {
					continue
				}
				for _, f := range members.Fields.List {
					if f.Doc == nil || f.Names == nil {
						continue
					}
					key := file.Name.Name + "." + spec.Name.Name + "." + f.Names[0].Name
					text := strings.TrimPrefix(strings.Join(strings.Fields(f.Doc.Text())[1:], " "), "is ")
					comments[key] = strings.Replace(text, "is, above zero,", "above zero,", 1)
				}
			}
		}
	}
	return comments
}

func describeSettings(b *strings.Builder, comments map[string]string, prefix string, v reflect.Value) {
	for i := range v.NumField() {
		field, value := v.Type().Field(i), v.Field(i)
		key, comment := prefix+field.Tag.Get("mapstructure"), comments[v.Type().String()+"."+field.Name]
		if comment == "" {
			continue
		}
		if strings.HasPrefix(field.Type.Name(), "Optional[") {
			holder := reflect.New(field.Type)
			holder.Elem().Set(value)
			value = holder.MethodByName("GetOrInsertDefault").Call(nil)[0].Elem()
		}
		fallback := ""
		if kind := value.Kind(); kind != reflect.Struct && (!value.IsZero() || kind == reflect.Bool) {
			fallback = "`" + regexp.MustCompile(`(h|m)0m0s$|(m)0s$`).ReplaceAllString(fmt.Sprint(value), "$1$2") + "`"
		}
		meaning := strings.NewReplacer("*", `\*`, " _", ` \_`).Replace(comment)
		fmt.Fprintf(b, "| `%s` | %s | %s |\n", key, fallback, meaning)
		switch kind := value.Kind(); {
		case kind == reflect.Struct:
			describeSettings(b, comments, key+".", value)
		case kind == reflect.Slice && field.Type.Elem().Kind() == reflect.Struct:
			describeSettings(b, comments, key+"[].", reflect.Zero(field.Type.Elem()))
		case kind == reflect.Map && field.Type.Elem().Kind() == reflect.Struct:
			describeSettings(b, comments, key+".<column>.", reflect.Zero(field.Type.Elem()))
		}
	}
}

func settingsReference(t *testing.T) string {
	const heading = "| Key | Default | Meaning |\n|---|---|---|\n"
	comments := fieldComments(t, "internal/service/settings", "extension/streamsextension")
	var b strings.Builder
	b.WriteString("# Settings\n\n## The `lakehouse` exporter\n\nA size is a number of bytes, or has a unit. " +
		"A duration has a unit: `ms`, `s`, `m`, `h`, `d` (24 hours) or `w`, as in `30d` or `1d12h`. " +
		"Names of formats, schemas, signals and types ignore letter case.\n\n" + heading)
	describeSettings(&b, comments, "", reflect.ValueOf(settings.Default()))
	endpoint := new(settings.Default().Status).GetOrInsertDefault().Server.NetAddr.Endpoint
	b.WriteString("| `status.endpoint` | `" + endpoint + "` | " +
		"where the page listens. Beyond loopback it needs `status.auth`. |\n")
	b.WriteString("\nThe standard `timeout` (30s), `retry_on_failure` (off) and `sending_queue` (off) " +
		"are accepted too; see [Guarantees](guarantees.md#what-is-not-promised).\n")
	b.WriteString("\n## The `lakehouse_streams` extension\n\n" + heading)
	describeSettings(&b, comments, "", reflect.ValueOf(streamsextension.Config{}))
	b.WriteString("\n## The `lakehouse_admission` extension\n\n" + heading)
	describeSettings(&b, fieldComments(t, "extension/admissionextension"), "",
		reflect.ValueOf(admissionextension.NewFactory().CreateDefaultConfig()).Elem())
	return b.String()
}

func columnsReference() string {
	var b strings.Builder
	b.WriteString("# Columns\n\n[Values](formats.md#values) gives the rules by which values are spelled. " +
		"Every Delta table of telemetry is partitioned by `otel_date`.\n")
	spotflow, _ := rows.SchemaNamed("spotflow")
	for _, schema := range rows.Schemas {
		if schema.Name == spotflow.Name {
			continue
		}
		fmt.Fprintf(&b, "\n## `%s`\n", schema.Name)
		if schema.Name == "otel" {
			b.WriteString("\nThe `spotflow` schema is this one without the columns marked +.\n")
		}
		for _, signal := range request.Signals {
			fmt.Fprintf(&b, "\n### %s\n\n| Column | Type | Meaning |\n|---|---|---|\n", signal)
			for i, c := range schema.Columns(signal, nil) {
				mark := map[bool]string{true: " +"}[schema.Name == "otel" && i >= len(spotflow.Columns(signal, nil))]
				fmt.Fprintf(&b, "| `%s`%s | `%s` | %s |\n", c.Name, mark, delta.TypeName(c.Type), c.Doc)
			}
		}
	}
	list := func(name string, schema *arrow.Schema) {
		var columns []string
		for _, f := range schema.Fields() {
			kind := regexp.MustCompile(`^struct<.*`).ReplaceAllString(delta.TypeName(f.Type), "struct")
			columns = append(columns, "`"+f.Name+"` "+kind)
		}
		fmt.Fprintf(&b, "| `%s` | %s |\n", name, strings.ReplaceAll(strings.Join(columns, ", "), "<", `\<`))
	}
	b.WriteString("\n## Summaries of an archive\n\n| Table | Columns |\n|---|---|\n")
	for i, name := range archive.SummaryTables {
		list(name, archive.SummarySchema(i))
	}
	b.WriteString("\n## Delta log tables\n\n| Table | Columns |\n|---|---|\n")
	for _, name := range observe.Tables {
		list(name, observe.Schemas[name])
	}
	return b.String()
}

func commandsReference() string {
	root := newRoot()
	text := "# Commands\n\n" + root.Long +
		"\nResults go to standard output; progress and errors go to standard error.\n" +
		"`lakehouse --version` prints the release, " +
		"and `lakehouse completion bash|zsh|fish|powershell` sets up completion.\n"
	for _, c := range root.Commands() {
		description := c.Long
		if description == "" {
			description = c.Short + "."
		}
		description = strings.NewReplacer("<", `\<`, "*", `\*`).Replace(description)
		text += fmt.Sprintf("\n## %s\n\n%s\n\n```\nlakehouse %s\n%s\nFor example:\n%s\n```\n",
			c.Name(), description, c.Use, c.Flags().FlagUsagesWrapped(110), c.Example)
	}
	return text
}

package otlpfile_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func fixed(number protowire.Number, bits uint64) []byte {
	return protowire.AppendFixed64(protowire.AppendTag(nil, number, protowire.Fixed64Type), bits)
}

// oldMetric is a request with one point, in the field that OTLP 0.7 has for a kind of metric.
func oldMetric(kind protowire.Number, point ...[]byte) []byte {
	return field(1, field(2, field(2, field(1, []byte("m")), field(kind, field(1, point...)))))
}

func namedPoint(kind, members string) string {
	return strings.Replace(pointWith(kind, members), `"metrics":[{`, `"metrics":[{"name":"m",`, 1)
}

func TestTheLabelsOfOldOTLPBecomeAttributes(t *testing.T) {
	const gauge, sum, histogram, summary = 5, 7, 9, 11
	const host = `[{"key":"host","value":{"stringValue":"a"}}]`
	const labelled = `"timeUnixNano":7,"attributes":` + host
	label, at := field(1, field(1, []byte("host")), field(2, []byte("a"))), fixed(3, 7)
	half := math.Float64bits(0.5)
	for _, c := range []struct {
		file []byte
		want string
	}{
		{oldMetric(gauge, label, at, fixed(4, half)), namedPoint("gauge", labelled+`,"asDouble":0.5`)},
		{oldMetric(gauge, label, at), namedPoint("gauge", labelled+`,"asDouble":0`)},
		{oldMetric(sum, label, at, fixed(6, 3)), namedPoint("sum", labelled+`,"asInt":3`)},
		{oldMetric(histogram, label, at, fixed(4, 2)), namedPoint("histogram", labelled+`,"count":2,"sum":0`)},
		{oldMetric(summary, label, at, fixed(5, half)), namedPoint("summary", labelled+`,"sum":0.5`)},
		{
			oldMetric(gauge, field(1, field(1, []byte("zone"))), label, at),
			namedPoint("gauge", `"timeUnixNano":7,"asDouble":0,`+
				`"attributes":[{"key":"zone","value":{"stringValue":""}},`+host[1:]),
		},
		{
			oldMetric(gauge, label, at, field(5, label, fixed(3, half))),
			namedPoint("gauge", labelled+`,"asDouble":0,"exemplars":[{"asDouble":0.5,"filteredAttributes":`+host+`}]`),
		},
		{
			[]byte(namedPoint("gauge", `"timeUnixNano":7,"labels":[{"key":"host","value":"a"}],"asInt":1,`+
				`"exemplars":[{"filtered_labels":[{"key":"host","value":"a"}],"asInt":1}]`)),
			namedPoint("gauge", labelled+`,"asInt":1,"exemplars":[{"asInt":1,"filteredAttributes":`+host+`}]`),
		},
	} {
		got, leftOut, err := readAndTell(c.file)
		require.NoError(t, err, c.want)
		require.Equal(t, asPdataReads(t, c.want), sample.Records(got...), c.want)
		require.Empty(t, leftOut)
	}
	const intGauge = 4
	_, err := read(oldMetric(intGauge, label, at, fixed(4, 3)))
	require.Error(t, err, "its integer must not be read as a double")
}

func TestABareResourceIsARequest(t *testing.T) {
	for _, signal := range request.Signals {
		r := sample.NewShop(1).Next(signal, 20)
		line, _ := r.JSON()
		_, resources, _ := strings.Cut(strings.TrimSuffix(string(line), "]}"), "[")
		file := []byte(strings.ReplaceAll(resources, `},{"resource":`, "}\n{\"resource\":"))
		got, leftOut, err := readAndTell(file)
		require.NoError(t, err)
		require.Equal(t, sample.Records(r), sample.Records(got...))
		require.Empty(t, leftOut)
	}
	_, err := read([]byte(`{"scopeSpans":[{"spans":[{}]}],"scopeLogs":[{"logRecords":[{}]}]}`))
	require.ErrorContains(t, err, "1: holds both traces and logs")
	_, err = read([]byte("{\"scopeSpans\":[{\"spans\":[{\n\"name\":1}]}]}"))
	require.ErrorContains(t, err, "2: name must be a string")
}

func TestALineBreakMayFollowEachProtobufMessage(t *testing.T) {
	for length := range 300 {
		r := request.New(request.Logs)
		at := r.AppendScope("", "")
		at.AppendEmpty()
		at.Log.SetTimestamp(1)
		at.Log.Body().SetStr(strings.Repeat("\n", length))
		data, _ := r.Proto()
		for _, message := range [][]byte{data, framed(data), protowire.AppendBytes(nil, data)} {
			for _, end := range []string{"\n", "\r\n"} {
				line := slices.Concat(message, []byte(end))
				for _, file := range [][]byte{slices.Concat(line, line), slices.Concat(line, message)} {
					got, err := read(file)
					require.NoError(t, err, "%x", file)
					require.Len(t, got, 2, "a file that grows must keep the messages that it had")
					require.Equal(t, sample.Records(r, r), sample.Records(got...))
				}
			}
		}
	}
}

func TestALengthOfTenIsNoLineBreak(t *testing.T) {
	data, _ := sample.NewShop(1).Next(request.Logs, 5).Proto()
	// These give a request of 10 bytes, a resource of 10, and a request of 13.
	for _, schema := range []string{"6bytes", "8 bytes.", "9 bytes.."} {
		short := field(1, field(3, []byte(schema)))
		got, err := read(slices.Concat(data, short, data))
		require.NoError(t, err)
		require.Len(t, got, 1)

		got, err = read(protowire.AppendBytes(protowire.AppendBytes(protowire.AppendBytes(nil, data), short), data))
		require.NoError(t, err)
		require.Len(t, got, 3)
	}
}

func TestBareProtobufThatIsCutShortIsRefused(t *testing.T) {
	data, _ := sample.NewShop(1).Next(request.Logs, 5).Proto()
	got, err := read(slices.Concat(data, []byte("\n"), data[:len(data)-3]))
	require.ErrorContains(t, err, "2: ")
	require.ErrorContains(t, err, "cut short")
	require.Len(t, got, 1)

	packed := gzipped(data)
	_, err = read(packed[:len(packed)-4])
	require.ErrorContains(t, err, "1: the message is cut short")
}

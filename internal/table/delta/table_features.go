package delta

import (
	"fmt"
	"slices"
	"strings"
)

// FeatureError says that a table uses a feature that Lakehouse does not honour.
type FeatureError struct{ Feature string }

func (e FeatureError) Error() string {
	return "the table uses the Delta feature " + e.Feature +
		", which Lakehouse does not support; drop the feature or use another table"
}

// A table may list these features. Some are harmless only while they are unused,
// so CheckReadable and CheckWritable also look for signs of their use.
var (
	readerFeatures = []string{
		"deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "columnMapping", "variantType",
		"variantType-preview", "variantShredding", "variantShredding-preview",
	}
	writerFeatures = append([]string{
		"appendOnly", "changeDataFeed", "domainMetadata", "inCommitTimestamp", "invariants", "checkConstraints",
		"generatedColumns", "identityColumns", "allowColumnDefaults", "checkpointProtection",
	}, readerFeatures...)

	columnFeatures = map[string]string{
		`"delta.invariants"`: "invariants", `"delta.generationExpression"`: "generatedColumns",
		`"delta.identity.start"`: "identityColumns", `"CURRENT_DEFAULT"`: "allowColumnDefaults",
	}
)

func checkFeatures(listed, known []string) error {
	for _, feature := range listed {
		if !slices.Contains(known, feature) {
			return FeatureError{feature}
		}
	}
	return nil
}

// CheckReadable reports a feature that keeps us from reading the table's rows.
func (s *Snapshot) CheckReadable() error {
	if s.Protocol.MinReaderVersion > 3 {
		return FeatureError{fmt.Sprint("reader version ", s.Protocol.MinReaderVersion)}
	}
	mode := s.Metadata.Configuration["delta.columnMapping.mode"]
	if mode != "" && !strings.EqualFold(mode, "none") {
		return FeatureError{"columnMapping"}
	}
	return checkFeatures(s.Protocol.ReaderFeatures, readerFeatures)
}

// CheckWritable reports a feature that keeps us from changing the table.
func (s *Snapshot) CheckWritable() error {
	if err := s.CheckReadable(); err != nil {
		return err
	}
	if s.Protocol.MinWriterVersion > 7 {
		return FeatureError{fmt.Sprint("writer version ", s.Protocol.MinWriterVersion)}
	}
	for property, value := range s.Metadata.Configuration {
		isOurs := property == upgradeConstraint && value == upgradeCondition
		if strings.HasPrefix(property, "delta.constraints.") && !isOurs {
			return FeatureError{"checkConstraints (" + property + ")"}
		}
	}
	for key, feature := range columnFeatures {
		// Inside a name or a comment these quotes would be escaped.
		if strings.Contains(s.Metadata.SchemaString, key+":") || strings.Contains(s.Metadata.SchemaString, key+" :") {
			return FeatureError{feature}
		}
	}
	return checkFeatures(s.Protocol.WriterFeatures, writerFeatures)
}

package delta

import (
	"context"
	"slices"
	"strings"
	"time"
)

// upgradeConstraint is a CHECK constraint that every row meets, so engines that know constraints go on writing. A
// release of Lakehouse that does not know this one refuses to write to the table, as it does for any constraint, and
// prints its name. A writer feature would have the same effect on that release, but would shut all engines out too.
const upgradeConstraint = "delta.constraints.upgrade_lakehouse_to_write_retired_positions"

const upgradeCondition = "true"

// writerField is in the commitInfo of each release that knows the constraint.
const writerField, writerVersion = "lakehouseWriter", 1

// RequiresUpgrade reports whether the table has the constraint.
func (s *Snapshot) RequiresUpgrade() bool {
	return s.Metadata.Configuration[upgradeConstraint] == upgradeCondition
}

// RequireUpgrade makes a change add the constraint too, unless the table has it.
func (s *Snapshot) RequireUpgrade(change *Change) {
	if s.RequiresUpgrade() {
		return
	}
	change.Metadata = new(s.Metadata.WithProperty(upgradeConstraint, upgradeCondition))

	const withConstraints, withFeatures = 3, 7 // writer versions
	protocol := s.Protocol
	switch {
	case protocol.MinWriterVersion < withConstraints:
		protocol.MinWriterVersion = withConstraints
		change.Protocol = &protocol
	case protocol.MinWriterVersion == withFeatures && !slices.Contains(protocol.WriterFeatures, "checkConstraints"):
		protocol.WriterFeatures = append(slices.Clip(protocol.WriterFeatures), "checkConstraints")
		change.Protocol = &protocol
	}
}

// HasEarlierWriter reports whether a release that the constraint would stop has committed lately:
// within a day, and within the last 2,000 versions.
func (t *Table) HasEarlierWriter(ctx context.Context) (bool, error) {
	const longestAgo, mostEntries = 24 * time.Hour, 2000
	for entry, err := range Backward(ctx, t.Store, t.Version, max(0, t.Version-mostEntries+1)) {
		if err != nil {
			return false, err
		}
		info := entry.Info()
		committed := info.Long("timestamp")
		if committed == nil || !strings.HasPrefix(info.Text("engineInfo"), "Lakehouse/") {
			continue
		}
		if time.Since(time.UnixMilli(*committed)) > longestAgo {
			break
		}
		if info.Long(writerField) == nil {
			return true, nil
		}
	}
	return false, nil
}

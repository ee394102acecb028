package delta

import "slices"

// FenceProperty is a CHECK constraint that every row meets. Other engines honour it and so go on writing. A release
// of Lakehouse that does not know it refuses to write to the table, as it does for any constraint, and prints this
// name. A writer feature would have the same effect on that release, but would shut all other engines out too.
const FenceProperty = "delta.constraints.upgrade_lakehouse_to_write_retired_positions"

const fenceCondition = "true"

// Fence makes a change raise the fence too, unless the table has it.
func (s *Snapshot) Fence(change *Change) {
	if s.Metadata.Configuration[FenceProperty] == fenceCondition {
		return
	}
	change.Metadata = new(s.Metadata.WithProperty(FenceProperty, fenceCondition))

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

package protocol

// Limits on what crosses between the planes. docs/limits.md states each.
const (
	MaxTitleRunes       = 255
	MaxEnvelopeBytes    = 16 << 20
	MaxEventBytes       = 16 << 20
	MaxEventDepth       = 200
	MaxAnswerBytes      = 1 << 20
	MaxEntryBytes       = 256 << 10
	MaxTranscriptBytes  = 256 << 20
	MaxCheckOutputBytes = 8 << 20
	MaxPatchBytes       = 512 << 20
	MaxChangedFiles     = 50_000
)

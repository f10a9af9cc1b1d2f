package protocol

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

// The evidence that the bridge leaves in a dispatch folder.
const (
	BundleFile     = "result.bundle"
	PatchFile      = "changes.patch"
	ChangesFile    = "changes.json"
	TranscriptFile = "transcript.jsonl"
	SetupLogFile   = "setup.log"
)

// CheckLogFile names the output of a check, counted from 1.
func CheckLogFile(number int) string { return fmt.Sprintf("check-%d.log", number) }

// File pins the content of one evidence file.
type File struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
}

// HashFile describes the file at path as it is now.
func HashFile(path string) (File, error) {
	file, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	return File{Name: filepath.Base(path), SHA256: hex.EncodeToString(hash.Sum(nil)), Size: size}, err
}

// Usage is what the gateway counted.
type Usage struct {
	InputTokens       int64 `json:"input_tokens" doc:"Cached input included."`
	CachedInputTokens int64 `json:"cached_input_tokens"`
	OutputTokens      int64 `json:"output_tokens"`
	TotalTokens       int64 `json:"total_tokens" doc:"Input plus output: what a budget counts."`
}

// Plus returns the sum of two usages.
func (u Usage) Plus(other Usage) Usage {
	return Usage{
		InputTokens:       u.InputTokens + other.InputTokens,
		CachedInputTokens: u.CachedInputTokens + other.CachedInputTokens,
		OutputTokens:      u.OutputTokens + other.OutputTokens,
		TotalTokens:       u.TotalTokens + other.TotalTokens,
	}
}

// Check is one command that the bridge ran after the agent.
type Check struct {
	Command    string `json:"command"`
	ExitCode   int    `json:"exit_code"`
	DurationMS int64  `json:"duration_ms"`
	Log        string `json:"log,omitempty" doc:"The evidence file with its output."`
}

// Change sums up a result. Its BundleFile holds the way from BaseTree to Tree,
// and is absent when the two are the same.
type Change struct {
	BaseTree  string `json:"base_tree"`
	Tree      string `json:"tree"`
	Files     int    `json:"files"`
	Additions int    `json:"additions"`
	Deletions int    `json:"deletions"`
}

// ChangedFile is one element of ChangesFile, a JSON array in the patch's order.
type ChangedFile struct {
	Path      string `json:"path"`
	OldPath   string `json:"old_path,omitempty"`
	Status    string `json:"status" enum:"added,modified,deleted,renamed"`
	OldMode   string `json:"old_mode,omitempty"`
	NewMode   string `json:"new_mode,omitempty"`
	Binary    bool   `json:"binary"`
	Additions int    `json:"additions"`
	Deletions int    `json:"deletions"`
	Offset    int64  `json:"offset" doc:"Where its part of the patch starts."`
	Size      int64  `json:"size" doc:"The bytes of its part of the patch."`
}

// Note is a fact about an attempt that is no failure.
type Note struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// The kinds of transcript entry.
const (
	EntryMessage    = "message"
	EntryReasoning  = "reasoning"
	EntryToolCall   = "tool_call"
	EntryToolResult = "tool_result"
	EntryNotice     = "notice"
)

// Entry is one line of TranscriptFile, the same for every harness.
type Entry struct {
	At     time.Time `json:"at"`
	Kind   string    `json:"kind" enum:"message,reasoning,tool_call,tool_result,notice"`
	Text   string    `json:"text" doc:"For a tool_call, its command or its arguments."`
	Tool   string    `json:"tool,omitempty"`
	CallID string    `json:"call_id,omitempty" doc:"Joins a tool_result to its tool_call."`
	Failed bool      `json:"failed,omitzero"`
}

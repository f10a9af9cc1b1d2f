package bridge

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"kaiwu/bridge/protocol"
)

const maxInstructionBytes = 64 << 10

// composePrompt is the one prompt of every harness.
func composePrompt(brief protocol.Brief, approval *protocol.Approval, instructions string) string {
	var prompt strings.Builder
	prompt.WriteString("You are doing a Quest that a person approved in KAIWU. You work alone, in a sandbox, on a private clone " +
		"of their repository: nobody can answer a question or grant more rights. ")
	if brief.RequiresWrite {
		prompt.WriteString("The files as you leave them are your result, committed or not, and the person will review it. ")
	} else {
		prompt.WriteString("The clone is read-only, so your answer is your result. ")
	}
	if hosts := approval.Terms.Network; len(hosts) > 0 {
		prompt.WriteString("The network is closed but for " + strings.Join(hosts, ", ") + ". ")
	} else {
		prompt.WriteString("There is no network. ")
	}
	prompt.WriteString("End with a short, honest account of what you did and what you could not do, in the Quest's language.\n")
	section := func(heading, body string) {
		if body != "" {
			fmt.Fprintf(&prompt, "\n## %s\n\n%s\n", heading, body)
		}
	}
	section("Quest", brief.Title)
	section("Goal", brief.Goal)
	section("Acceptance criteria", bullets(brief.AcceptanceCriteria))
	section("Constraints", bullets(brief.Constraints))
	section("How to verify your work", bullets(brief.Verification))
	section("Commands that KAIWU will run after you, which should pass", bullets(approval.Terms.Checks))
	section("The repository's instructions for agents", instructions)
	if approval.Run.Resume != nil {
		section("Earlier work", "The clone already holds the result of an earlier attempt. Continue from it.")
	}
	section("Feedback on the earlier attempt", approval.Run.Feedback)
	return prompt.String()
}

func bullets(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "- " + strings.Join(items, "\n- ")
}

// readInstructions returns each AGENTS.md and CLAUDE.md from the top of the
// workspace down to subdir. It follows no link that leaves the workspace.
func readInstructions(workspace, subdir string) string {
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return ""
	}
	defer root.Close()
	var seen, parts []string
	steps := strings.Split(path.Clean("/"+subdir), "/")
	for depth := range steps {
		for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
			name = path.Join(path.Join(steps[:depth+1]...), name)
			content, _ := readStart(root.OpenFile, name, maxInstructionBytes+1)
			text := strings.ToValidUTF8(string(bytes.Trim(content, "\ufeff \t\r\n")), "\uFFFD")
			// One is often a link to the other.
			if text == "" || slices.Contains(seen, text) {
				continue
			}
			if seen = append(seen, text); len(content) > maxInstructionBytes {
				text += "\n[The file goes on. Read the rest of it yourself.]"
			}
			parts = append(parts, "From "+name+":\n\n"+text)
		}
	}
	return strings.Join(parts, "\n\n")
}

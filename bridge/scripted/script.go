package scripted

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"kaiwu/bridge/protocol"
)

// Step is one reply of the model. A step that calls no tool ends the script.
type Step struct {
	// Text is the final answer, or what the model says before it calls a tool.
	// ${output} in it stands for the output of the last tool.
	Text string
	// Command runs through whichever shell tool the request offers.
	Command string
	// Tool is called with Arguments. With a Command, Arguments are added to
	// those of the shell tool.
	Tool      string
	Arguments map[string]any
	// Status, when set, is answered as the provider's error.
	Status int
	// Hang answers nothing until the client leaves.
	Hang bool
	// Usage is DefaultUsage when it is zero.
	Usage protocol.Usage
}

// DefaultUsage is what a step costs unless it says otherwise.
var DefaultUsage = protocol.Usage{InputTokens: 100, OutputTokens: 20, TotalTokens: 120}

// Run runs a shell command.
func Run(command string) Step { return Step{Command: command} }

// Call calls a tool by name, whether the request offers it or not.
func Call(tool string, arguments map[string]any) Step { return Step{Tool: tool, Arguments: arguments} }

// Say gives the final answer.
func Say(text string) Step { return Step{Text: text} }

// Fail answers with an HTTP status, as often as the client asks.
func Fail(status int) Step { return Step{Status: status} }

// Hang answers nothing until the client leaves.
func Hang() Step { return Step{Hang: true} }

func (s Step) callsTool() bool { return s.Command != "" || s.Tool != "" }

const (
	directivePattern = `(?m)^[ \t>]*!(run|call|say|fail|hang|tokens|retry)(?:[ \t]+(.*?))?\r?$`
	feedbackPattern  = `(?mi)^#+ .*feedback`
)

// Parse reads the script in a prompt. Each of these stands on its own line:
//
//	!run COMMAND      run it in the shell
//	!call TOOL JSON   call a tool with these arguments
//	!say TEXT         one line of the answer, or of a remark before the next tool
//	!fail STATUS      answer with this HTTP status
//	!hang             answer nothing
//	!tokens N         each later reply costs N tokens
//	!retry            the lines below are for an attempt that has feedback
//
// Such lines under the prompt's feedback heading replace those of the goal.
func Parse(prompt string) []Step {
	directive := regexp.MustCompile(directivePattern)
	goal, feedback := prompt, ""
	if heading := regexp.MustCompile(feedbackPattern).FindStringIndex(prompt); heading != nil {
		goal, feedback = prompt[:heading[0]], prompt[heading[0]:]
	}
	if lines := directive.FindAllStringSubmatch(feedback, -1); lines != nil {
		return compile(lines)
	}
	lines := directive.FindAllStringSubmatch(goal, -1)
	for i, line := range lines {
		if line[1] == "retry" && feedback != "" {
			return compile(lines[i+1:])
		}
	}
	return compile(lines)
}

func compile(lines [][]string) []Step {
	var (
		steps []Step
		said  []string
		usage protocol.Usage
	)
	add := func(step Step) {
		step.Text, step.Usage, said = strings.Join(said, "\n"), usage, nil
		steps = append(steps, step)
	}
	for _, line := range lines {
		verb, rest := line[1], line[2]
		if verb == "retry" {
			break
		}
		number, _ := strconv.ParseInt(rest, 10, 64)
		tool, text, _ := strings.Cut(rest, " ")
		var arguments map[string]any
		switch {
		case verb == "say":
			said = append(said, rest)
		case verb == "run" && rest != "":
			add(Run(rest))
		case verb == "call" && json.Unmarshal([]byte(text), &arguments) == nil:
			add(Call(tool, arguments))
		case verb == "fail" && number >= 400 && number < 600:
			add(Fail(int(number)))
		case verb == "hang":
			add(Hang())
		case verb == "tokens" && number > 0:
			usage = protocol.Usage{InputTokens: number - number/5, OutputTokens: number / 5, TotalTokens: number}
		default:
			return []Step{{Status: 400, Text: "The scripted model cannot read the line " + strings.TrimSpace(line[0])}}
		}
	}
	if said == nil {
		said = []string{lastWord}
	}
	add(Step{})
	return steps
}

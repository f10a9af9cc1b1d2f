package scripted

import (
	"embed"
	"io/fs"
	"strings"

	"kaiwu/bridge/protocol"
)

//go:embed demo
var demo embed.FS

const (
	demoRepository = "demo/repository/"
	demoCheck      = "node --test"
)

// DemoFiles returns the sample repository, by path.
func DemoFiles() map[string]string {
	files := map[string]string{}
	paths, _ := fs.Glob(demo, demoRepository+"*")
	for _, path := range paths {
		files[strings.TrimPrefix(path, demoRepository)] = demoFile(path)
	}
	return files
}

func demoFile(path string) string {
	content, _ := demo.ReadFile(path)
	return string(content)
}

// DemoQuest returns the Quest that Demo does in the sample repository.
func DemoQuest() protocol.Demo {
	return protocol.Demo{
		Brief: protocol.Brief{
			Title: "Stop losing cents when a bill is split",
			Goal:  "Splitting 100.00 among three people gives 33.33 each, so a cent goes missing. Make the shares add up to the bill.",
			AcceptanceCriteria: []string{
				"The shares always add up to the bill",
				"No two shares differ by more than one cent",
				"The README says who pays the odd cents",
			},
			Constraints:   []string{"Add no dependency"},
			Verification:  []string{"Run the tests before and after the change"},
			RiskLevel:     "low",
			RequiresWrite: true,
		},
		Checks: []string{demoCheck},
	}
}

// Demo returns the model behind protocol.DemoURL.
func Demo() *Model { return &Model{Script: DemoScript()} }

// DemoScript fixes the sample repository.
func DemoScript() []Step {
	return []Step{
		{Text: "I'll read the code and run the tests first.", Command: "cat split.js && " + demoCheck},
		{
			Text:    "Each share is rounded on its own, so the remainder is lost. I'll hand it out a cent at a time.",
			Command: "git apply <<'PATCH'\n" + demoFile("demo/fix.patch") + "PATCH",
		},
		{Text: "Now the tests again.", Command: demoCheck},
		Say("`split` rounded each share on its own, which lost or invented cents. It now rounds down and gives the " +
			"cents that are left to the first people, one each. I added a test over many bills, and the README states the rule.\n\n" +
			"**This model is scripted:** its steps and these words were written in advance, and no AI was called. " +
			"The harness, the sandbox, the diff and the checks are real."),
	}
}

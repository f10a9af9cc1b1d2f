package window

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"kaiwu/api/client"
	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// words are the few texts that the system shows, not the page.
type words struct {
	pickFolder, save string
	// needs has a text for each status in which a Quest needs the person.
	needs   map[string]string
	several string
}

var english = words{
	pickFolder: "Choose a git repository", save: "Save",
	needs: map[string]string{
		app.StatusAwaitingApproval:     "Quest %d awaits your approval.",
		app.StatusAwaitingConfirmation: "Quest %d is ready for your review.",
		app.StatusFailed:               "Quest %d failed.",
	},
	several: "%d Quests need you.",
}

var chinese = words{
	pickFolder: "选择 git 仓库", save: "保存",
	needs: map[string]string{
		app.StatusAwaitingApproval:     "任务 %d 等待你的批准。",
		app.StatusAwaitingConfirmation: "任务 %d 已有结果，等待你的验收。",
		app.StatusFailed:               "任务 %d 失败了。",
	},
	several: "有 %d 个任务需要你处理。",
}

func wordsFor(ctx context.Context, person *client.Client) words {
	var settings store.Settings
	language := "system"
	if person.Get(ctx, "/v1/settings", &settings) == nil {
		language = settings.Language
	}
	if language == "system" {
		language = systemLanguage(ctx)
	}
	if strings.HasPrefix(language, "zh") {
		return chinese
	}
	return english
}

// systemLanguage returns a text that starts with the preferred language's code.
func systemLanguage(ctx context.Context) string {
	if runtime.GOOS != "darwin" {
		return cmp.Or(os.Getenv("LANGUAGE"), os.Getenv("LC_ALL"), os.Getenv("LC_MESSAGES"), os.Getenv("LANG"))
	}
	read := exec.CommandContext(ctx, "/usr/bin/defaults", "read", "-g", "AppleLanguages")
	read.Env = protocol.HostEnvironment()
	list, _ := read.Output()
	return strings.TrimLeft(string(list), "( \n\"")
}

package app

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNoOpenTaskOfAListIsLost(t *testing.T) {
	t.Parallel()
	for markdown, want := range map[string][]string{
		"- [x] Parent\n  - [x] Shipped\n  - A note\n  - [ ] Left\n    Why.\n":   {"Left\n\nWhy.\n\nListed under: Parent"},
		"# Todo\n- [x] Parent\n  - A note\n    - [ ] Deep\n":                    {"Deep\n\nListed under: Parent > A note"},
		"# Done\n- [x] Parent\n  - [ ] Left\n- [ ] Moved\n  - [ ] With it\n":    {"Left\n\nListed under: Parent"},
		"# Completed orders page\n- [ ] Sort it\n# Done this week\n- Shipped\n": {"Sort it"},
		"# 已完成订单\n- [ ] 排序\n# 已完成 / Done (2)\n- [ ] 旧的\n":                       {"排序"},
		"# TODO\n- Open\n## Finished\n- Old\n":                                  {"Open"},
		"- [/] Begun\n- [-] Unclear\n- [ ] ~~Dropped~~\n- [✅] Shipped\n":        {"Begun", "Unclear"},
		"[ ] No bullet\n[x] Shipped\n☐ Ballot\n☑ Ticked\n":                      {"No bullet", "Ballot"},
		"## 待办\n-修复导出\n1.升级依赖\n- ✅ 已上线\n":                                       {"修复导出", "升级依赖"},
		"# Notes\n\n    - [ ] Far in\n\nText\n    - [ ] After text\n":           {"Far in", "After text"},
		"- [ ] 缩进\n\u3000\u3000一\n\u3000\u3000二\n":                              {"缩进\n\n一\n二"},
		"Steps\n2. [ ] Second\n":                                                {"Second"},
		"<details>\n- [ ] Folded\n</details>\n\n<!--\n- [ ] Hidden\n-->\n":      {"Folded"},
		"## Todo\n- Crash\n#12 has the trace\n":                                 {"Crash\n\n#12 has the trace"},
		"- [ ] Run it\n  ```sh\n  ls \\\n    -l\n  — 全角　空格\n  ```\n":            {"Run it\n\n```sh\nls \\\n  -l\n— 全角　空格\n```"},
	} {
		tasks, err := parseTasks(markdown)
		require.NoError(t, err)
		var open []string
		for _, found := range tasks {
			if !found.done {
				open = append(open, found.goal(false))
			}
		}
		require.Equal(t, want, open, markdown)
	}
}

func TestAListThatIsNestedWithoutEndIsRefused(t *testing.T) {
	t.Parallel()
	for _, level := range []string{">", "- ", "1. ", "\t"} {
		_, err := parseTasks("- [ ] Fine\n" + strings.Repeat(level, 51) + "- [ ] Deep")
		require.ErrorContains(t, err, "Line 2: it is nested over the limit", level)
	}
}

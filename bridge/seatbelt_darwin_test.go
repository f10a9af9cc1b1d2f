package bridge_test

import (
	"testing"

	"kaiwu/internal/testkit"
)

func TestCommonToolsWorkUnderSeatbelt(t *testing.T) {
	t.Parallel()
	newQuest(t).requireEverywhere(`git log -1 --format=%s 2>/dev/null; mktemp >/dev/null && echo temp
		node -e 'const path = os.tmpdir() + "/" + "x".repeat(50)
			net.createServer((caller) => caller.end("socket\n")).listen(path, () => net.connect(path).on("data", (text) => {
				fs.writeSync(1, text); process.exit() }))'`,
		"Change files\ntemp\nsocket\n")
}

func TestSeatbeltRefusesLinksOutAndPortsThatWereNotApproved(t *testing.T) {
	t.Parallel()
	q, shown := newQuest(t), t.TempDir()
	testkit.WriteFiles(t, shown, map[string]string{"file": "shown\n"})
	q.terms.ReadPaths = []string{shown}
	q.requireEverywhere(`cat `+shown+`/file; ln `+shown+`/file "$TMPDIR/link" 2>/dev/null || echo no link
		node -e 'net.createServer().on("error", (error) => console.log(error.code)).listen(0, "127.0.0.1", process.exit)'`,
		"shown\nno link\nEPERM\n")
}

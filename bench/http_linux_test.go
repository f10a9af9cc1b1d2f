package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
)

// caller is one client on TCP, which keeps its connection.
type caller struct {
	b          *testing.B
	url, token string
}

func (c caller) try(method, path string, body any) ([]byte, error) {
	var text []byte
	if body != nil {
		text, _ = json.Marshal(body)
	}
	request, err := http.NewRequest(method, c.url+path, bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	// A large answer is counted in the time, and not kept.
	answer, err := io.ReadAll(io.LimitReader(response.Body, 4<<20))
	if _, rest := io.Copy(io.Discard, response.Body); err == nil && (rest != nil || response.StatusCode >= 300) {
		err = fmt.Errorf("%s %s: %s %.500s %v", method, path, response.Status, answer, rest) //nolint:errorlint // It may be nil.
	}
	return answer, err
}

func (c caller) do(method, path string, body any) []byte {
	answer, err := c.try(method, path, body)
	require.NoError(c.b, err)
	return answer
}

func (c caller) getter(path string) func() { return func() { c.do("GET", path, nil) } }

// wrk returns requests a second, each for a random one of ids put in the pattern.
func (c caller) wrk(pattern string, ids []int64) float64 {
	list, _ := json.Marshal(ids)
	script := filepath.Join(c.b.TempDir(), "random.lua")
	require.NoError(c.b, os.WriteFile(script, fmt.Appendf(nil, `local all = {}
		function init() for id in string.gmatch(%q, "%%d+") do all[#all + 1] = wrk.format("GET", string.format(%q, id)) end end
		function request() return all[math.random(#all)] end`, list, pattern), 0o600))
	report := output(c.b, exec.Command("wrk", "-t1", "-c16", "-d4s", "--timeout=10s", "-s", script, "-H", "Authorization: Bearer "+c.token, c.url))
	require.NotContains(c.b, report, "Non-2xx")
	rate, err := strconv.ParseFloat(regexp.MustCompile(`Requests/sec:\s*([\d.]+)`).FindStringSubmatch(report)[1], 64)
	require.NoError(c.b, err)
	return rate
}

func upTo(last int) (ids []int64) {
	for id := range last {
		ids = append(ids, int64(id+1))
	}
	return ids
}

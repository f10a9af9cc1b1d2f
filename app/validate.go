package app

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"kaiwu/bridge/protocol"
)

// Limits on what a person or a script may write. docs/limits.md states each.
const (
	maxListItems      = 200
	maxItemBytes      = 16 << 10
	maxTextBytes      = 512 << 10
	maxTargets        = 8
	maxTimeoutSeconds = 7 * 24 * 60 * 60
	maxTokenBudget    = 10_000_000_000
)

var (
	namePattern     = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]*$`)
	variablePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// firstError keeps a list of checks readable.
func firstError(errs ...error) error {
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	return nil
}

// checkName is for what becomes part of a URL or a file name.
func checkName(field, name string) error {
	if !namePattern.MatchString(name) || utf8.RuneCountInString(name) > 64 {
		return invalid("%s: %.80q must be up to 64 letters, digits, dots, dashes and underscores, and start with a letter or a digit.", field, name)
	}
	return nil
}

// cleanText gives text as it was typed on any system the same form.
func cleanText(field string, text *string, maxBytes int) error {
	*text = strings.TrimSpace(strings.ReplaceAll(*text, "\r\n", "\n"))
	if len(*text) > maxBytes {
		return invalid("%s: it is over the limit of %d KiB.", field, maxBytes>>10)
	}
	if strings.ContainsRune(*text, 0) {
		return invalid("%s: it holds a NUL character.", field)
	}
	return nil
}

func cleanLine(field string, text *string, maxRunes int) error {
	*text = strings.TrimSpace(*text)
	if count := utf8.RuneCountInString(*text); count > maxRunes {
		return invalid("%s: it has %d characters, and the limit is %d.", field, count, maxRunes)
	}
	if strings.ContainsFunc(*text, func(r rune) bool { return r == '\n' || r == '\r' || r == 0 }) {
		return invalid("%s: it must be one line of text.", field)
	}
	return nil
}

// cleanList drops blank items, and passes the others through tidy, if given.
func cleanList(field string, list *[]string, tidy func(string) (string, error)) error {
	if len(*list) > maxListItems {
		return invalid("%s: it has %d items, and the limit is %d.", field, len(*list), maxListItems)
	}
	cleaned := make([]string, 0, len(*list))
	for _, item := range *list {
		if err := cleanText(field, &item, maxItemBytes); err != nil {
			return err
		}
		if item != "" && tidy != nil {
			tidied, err := tidy(item)
			if err != nil {
				return invalid("%s: %.200q %s.", field, item, err)
			}
			if item = tidied; slices.Contains(cleaned, item) {
				continue
			}
		}
		if item != "" {
			cleaned = append(cleaned, item)
		}
	}
	*list = cleaned
	return nil
}

// tidyHost also takes a pasted URL, and keeps its host.
func tidyHost(text string) (string, error) {
	text = strings.ToLower(text)
	if pasted, err := url.Parse(text); err == nil && strings.Contains(text, "://") {
		text = pasted.Host
	}
	host, err := protocol.ParseHost(text)
	if err != nil {
		return "", errors.New("is not a host such as example.com, *.example.com or localhost:5432")
	}
	if suffix, wild := strings.CutPrefix(host.Name, "*."); wild && !strings.Contains(suffix, ".") {
		return "", errors.New("covers a whole top-level domain")
	}
	return host.String(), nil
}

func tidyLocalPath(path string) (string, error) {
	if path = filepath.Clean(path); !filepath.IsLocal(path) || path == "." || slices.Contains(strings.Split(path, "/"), ".git") {
		return "", errors.New("is not a path inside the project")
	}
	return path, nil
}

// absolute expands ~, which no shell has done for a path that came in JSON.
func absolute(path string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		return filepath.Join(home, path[1:]), err
	}
	if !filepath.IsAbs(path) {
		return "", errors.New("is not an absolute path")
	}
	return filepath.Clean(path), nil
}

// resolved follows the symbolic links of as much of path as exists.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolved(parent), filepath.Base(path))
	}
	return path
}

func checkVariables(field string, env map[string]string) error {
	if len(env) > maxListItems {
		return invalid("%s: it has %d variables, and the limit is %d.", field, len(env), maxListItems)
	}
	for name, value := range env {
		if !variablePattern.MatchString(name) || strings.HasPrefix(name, "KAIWU_") {
			return invalid("%s: %.80q is not a variable that can be set.", field, name)
		}
		if err := cleanText(field+"."+name, &value, maxItemBytes); err != nil {
			return err
		}
	}
	return nil
}

func checkLimits(timeoutSeconds int, tokenBudget int64) error {
	if timeoutSeconds < 0 || timeoutSeconds > maxTimeoutSeconds {
		return invalid("timeout_seconds: it must be from 1 to %d, or 0 for the default.", maxTimeoutSeconds)
	}
	if tokenBudget < 0 || tokenBudget > maxTokenBudget {
		return invalid("token_budget: it must be from 1 to %d, or 0 for the default.", maxTokenBudget)
	}
	return nil
}

// checkWord is for a branch or a model, which becomes a command's argument.
func checkWord(field, word string) error {
	if len(word) > 255 || strings.HasPrefix(word, "-") ||
		strings.ContainsFunc(word, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return invalid("%s: %.80q must be one word of up to 255 bytes that does not start with a dash.", field, word)
	}
	return nil
}

// shorten cuts text to a title's length.
func shorten(text string, maxRunes int) string {
	if runes := []rune(text); len(runes) > maxRunes {
		return string(runes[:maxRunes-1]) + "…"
	}
	return text
}

package app

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

const transcriptPageBytes = 2 << 20

var logName = regexp.MustCompile(`^(setup|check-[0-9]+)\.log$`)

// evidence is an attempt with the folder that its files are in.
type evidence struct {
	*store.Attempt
	questID int64
	dir     string
}

func (a *App) evidenceOf(questID int64, number int) (evidence, error) {
	q, err := loadQuest(a.db.Reader, questID)
	if err != nil {
		return evidence{}, err
	}
	attempt, err := attemptOf(q, number)
	if err != nil {
		return evidence{}, err
	}
	return evidence{attempt, questID, a.dispatchDir(q, attempt)}, nil
}

// changeOf refuses an attempt with no diff, so that none is taken for an empty one.
func (a *App) changeOf(questID int64, number int) (evidence, error) {
	e, err := a.evidenceOf(questID, number)
	switch {
	case err != nil || e.Change != nil:
		return e, err
	case e.SelfReported:
		return e, refuse(NotFound, "no_diff", "Attempt %d ran on an outside bridge, so KAIWU has no diff of it.", number)
	case e.Active():
		return e, refuse(Conflict, "no_diff", "Attempt %d is %s, and has no diff yet.", number, e.Status).fix("Wait for it with `kaiwu quest wait %d`.", questID)
	}
	return e, refuse(NotFound, "no_diff", "Attempt %d ended before a diff could be taken.", number)
}

// open opens a file of the final event. One of another size is refused here;
// `audit verify` compares the content.
func (e evidence) open(name string) (*os.File, error) {
	file, err := os.Open(filepath.Join(e.dir, name))
	if err == nil {
		info, _ := file.Stat()
		if slices.ContainsFunc(e.Files, func(f protocol.File) bool { return f.Name == name && info != nil && f.Size == info.Size() }) {
			return file, nil
		}
		file.Close()
	}
	return nil, refuse(Conflict, "evidence_changed", "%s of attempt %d is missing or has changed.", name, e.Number).
		fix("Run `kaiwu audit verify`, and restore it from a backup.")
}

// ChangedFiles lists the files of an attempt's diff.
func (a *App) ChangedFiles(questID int64, number int) ([]protocol.ChangedFile, error) {
	e, err := a.changeOf(questID, number)
	if err != nil {
		return nil, err
	}
	return e.changedFiles()
}

func (e evidence) changedFiles() (files []protocol.ChangedFile, err error) {
	if e.Change.Files == 0 {
		return nil, nil
	}
	file, err := e.open(protocol.ChangesFile)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	err = json.UnmarshalRead(file, &files)
	return files, err
}

func (e evidence) changedFile(path string) (protocol.ChangedFile, error) {
	files, err := e.changedFiles()
	if err != nil {
		return protocol.ChangedFile{}, err
	}
	i := slices.IndexFunc(files, func(f protocol.ChangedFile) bool { return f.Path == path })
	if i < 0 {
		return protocol.ChangedFile{}, refuse(NotFound, "not_found", "Attempt %d did not change %q.", e.Number, path)
	}
	return files[i], nil
}

// Diff opens an attempt's patch or, given a path, that file's part of it.
func (a *App) Diff(questID int64, number int, path string) (io.ReadCloser, error) {
	e, err := a.changeOf(questID, number)
	if err != nil {
		return nil, err
	}
	if path == "" && e.Change.Files == 0 {
		return io.NopCloser(strings.NewReader("")), nil
	} else if path == "" {
		return e.open(protocol.PatchFile)
	}
	file, err := e.changedFile(path)
	if err != nil {
		return nil, err
	}
	patch, err := e.open(protocol.PatchFile)
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(patch, file.Offset, file.Size), patch}, nil
}

// FileText returns a file of an attempt's diff, whole, as its result has it.
func (a *App) FileText(ctx context.Context, questID int64, number int, path string) (string, error) {
	e, err := a.changeOf(questID, number)
	if err != nil {
		return "", err
	}
	file, err := e.changedFile(path)
	if err != nil {
		return "", err
	}
	if file.Status == "deleted" {
		return "", refuse(NotFound, "not_found", "Attempt %d deleted %q.", number, path)
	}
	bundle, err := e.open(protocol.BundleFile)
	if err != nil {
		return "", err
	}
	bundle.Close()
	text, err := runJob(ctx, a, protocol.ReadResultFile, protocol.ResultFile{Result: *resultLayer(e.Attempt), Path: path}, nil)
	if problem, ok := errors.AsType[*protocol.Problem](err); ok && problem.Code != protocol.ProblemFailed {
		err = refusal(Invalid, err)
	}
	// A key that was committed would otherwise reach whoever may read.
	return a.Mask(string(text)), err
}

// Log opens the output of an attempt's setup or of one of its checks.
func (a *App) Log(questID int64, number int, name string) (io.ReadCloser, error) {
	e, err := a.evidenceOf(questID, number)
	if err != nil {
		return nil, err
	}
	if path := filepath.Join(e.dir, name); !e.SelfReported && logName.MatchString(name) && protocol.Exists(path) {
		return os.Open(path)
	}
	return nil, refuse(NotFound, "not_found", "Attempt %d has no log named %.80q.", number, name)
}

// Transcript is a page of what an attempt said and did.
type Transcript struct {
	Items      []protocol.Entry `json:"items"`
	NextOffset int64            `json:"next_offset" doc:"The offset of the next page, also of one that is not written yet."`
	More       bool             `json:"more" doc:"The next page is there already."`
	Finished   bool             `json:"finished" doc:"The attempt has ended, and this is its last page."`
}

// Transcript reads an attempt's transcript from a byte offset.
func (a *App) Transcript(questID int64, number int, offset int64, limit int) (Transcript, error) {
	page := Transcript{NextOffset: offset}
	e, err := a.evidenceOf(questID, number)
	if err != nil {
		return page, err
	}
	page.Finished = !e.Active()
	if e.SelfReported {
		return page, nil
	}
	file, err := os.Open(filepath.Join(e.dir, protocol.TranscriptFile))
	if errors.Is(err, fs.ErrNotExist) {
		return page, nil
	} else if err != nil {
		return page, err
	}
	defer file.Close()
	lines := bufio.NewReaderSize(io.NewSectionReader(file, offset, 2*protocol.MaxTranscriptBytes), 64<<10)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return page, nil
		} else if err != nil {
			return page, err
		}
		if len(page.Items) == limit || page.NextOffset-offset > transcriptPageBytes {
			page.More, page.Finished = true, false
			return page, nil
		}
		var entry protocol.Entry
		if json.Unmarshal(line, &entry) != nil {
			return page, invalid("offset: no entry of the transcript starts at byte %d.", page.NextOffset).fix("Use 0, or a next_offset.")
		}
		page.Items, page.NextOffset = append(page.Items, entry), page.NextOffset+int64(len(line))
	}
}

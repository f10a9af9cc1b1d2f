package workspace

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/workspace/internal/git"
)

// writeEvidence writes the three files, and none if the change is refused.
func writeEvidence(ctx context.Context, store *git.Store, dir, base, tree string) (protocol.Change, error) {
	pending := map[string]*renameio.PendingFile{}
	for _, name := range []string{protocol.PatchFile, protocol.ChangesFile, protocol.BundleFile} {
		if name == protocol.BundleFile && base == tree {
			continue
		}
		file, err := renameio.NewPendingFile(filepath.Join(dir, name), renameio.WithTempDir(dir))
		if err != nil {
			return protocol.Change{}, err
		}
		defer func() { _ = file.Cleanup() }()
		pending[name] = file
	}
	var files []protocol.ChangedFile
	if base != tree {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return store.Bundle(ctx, base, tree, pending[protocol.BundleFile].File) })
		group.Go(func() (err error) {
			files, err = writePatch(ctx, store, base, tree, pending[protocol.PatchFile])
			return err
		})
		if err := group.Wait(); err != nil {
			return protocol.Change{}, err
		}
	}
	if err := json.MarshalWrite(pending[protocol.ChangesFile], files, jsontext.AllowInvalidUTF8(true)); err != nil {
		return protocol.Change{}, err
	}
	change := protocol.Change{BaseTree: base, Tree: tree, Files: len(files)}
	for _, file := range files {
		change.Additions += file.Additions
		change.Deletions += file.Deletions
	}
	var syncs errgroup.Group
	for _, file := range pending {
		syncs.Go(file.CloseAtomicallyReplace)
	}
	return change, syncs.Wait()
}

// writePatch diffs in the bare store, where git reads no .gitattributes, so
// none can pass text off as binary.
func writePatch(ctx context.Context, store *git.Store, base, tree string, out io.Writer) ([]protocol.ChangedFile, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() {
		writer.CloseWithError(store.Stream(ctx, nil, writer,
			"diff-tree", "-r", "-z", "--raw", "--patch", "--binary", "--full-index", "--find-renames", base, tree))
	}()
	diff := bufio.NewReaderSize(reader, 64<<10)
	files, sections, err := readListing(diff)
	if err != nil {
		return nil, err
	}
	patch := bufio.NewWriterSize(out, 64<<10)
	if err := copyPatch(patch, diff, files, sections); err != nil {
		return nil, err
	}
	return files, patch.Flush()
}

// readListing reads the raw part of the diff. For each section of the patch
// that follows, it also returns the index of its file.
func readListing(diff *bufio.Reader) (files []protocol.ChangedFile, sections []int, err error) {
	field := func() (text string) {
		if err == nil {
			text, err = diff.ReadString(0)
		}
		return strings.TrimSuffix(text, "\x00")
	}
	for header := field(); header != "" && err == nil; header = field() {
		old, current, status := git.ParseRaw(header)
		file := protocol.ChangedFile{Path: field(), Status: "modified", OldMode: old.Mode, NewMode: current.Mode}
		switch status {
		case 'A':
			file.Status = "added"
		case 'D':
			file.Status = "deleted"
		case 'R':
			file.Status, file.OldPath, file.Path = "renamed", file.Path, field()
		case 'T': // A file that became a link is deleted, then added.
			sections = append(sections, len(files))
		}
		sections, files = append(sections, len(files)), append(files, file)
		if err == nil {
			err = checkLimits(len(files), 0)
		}
	}
	return files, sections, err
}

// copyPatch fills in each file's place in the patch and its counts.
func copyPatch(out io.Writer, diff *bufio.Reader, files []protocol.ChangedFile, sections []int) error {
	errMismatch := errors.New("git's patch does not match its list of files")
	file, offset := new(protocol.ChangedFile), int64(0)
	for lineStart, inHunk := true, false; ; {
		line, err := diff.ReadSlice('\n')
		switch {
		case errors.Is(err, io.EOF) && len(sections) > 0:
			return errMismatch
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return err
		case !lineStart:
		case bytes.HasPrefix(line, []byte("diff --git ")):
			if len(sections) == 0 {
				return errMismatch
			}
			if file, sections, inHunk = &files[sections[0]], sections[1:], false; file.Size == 0 {
				file.Offset = offset
			}
		case line[0] == '@':
			inHunk = true
		case inHunk && line[0] == '+':
			file.Additions++
		case inHunk && line[0] == '-':
			file.Deletions++
		case string(line) == "GIT binary patch\n":
			file.Binary = true
		}
		lineStart = err == nil
		file.Size, offset = file.Size+int64(len(line)), offset+int64(len(line))
		if err := checkLimits(0, offset); err != nil {
			return err
		}
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
}

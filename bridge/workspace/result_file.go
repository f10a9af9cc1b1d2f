package workspace

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/workspace/internal/git"
)

// binaryProbeBytes is how far git looks for a NUL, so this job and the diff agree on what is text.
const binaryProbeBytes = 8000

func readResultFile(ctx context.Context, home protocol.Home, file protocol.ResultFile) ([]byte, error) {
	scratch, err := home.MakeScratch("result-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	store, err := unpack(ctx, home, file.Result, scratch)
	if err != nil {
		return nil, err
	}
	entry, err := store.With("GIT_LITERAL_PATHSPECS=1").
		Run(ctx, "ls-tree", "--format=%(objecttype) %(objectname) %(objectsize)", "--end-of-options", file.Result.Tree, file.Path)
	if err != nil {
		return nil, err
	}
	const inPatch = "The attempt's patch has all that changed in it."
	notText := problem(protocol.ProblemNotText, inPatch, "%q is not a text file.", file.Path)
	var id string
	var size int64
	if _, err := fmt.Sscanf(entry, "blob %s %d", &id, &size); err != nil {
		return nil, notText
	}
	if size > protocol.MaxFileTextBytes {
		return nil, problem(protocol.ProblemTooLarge, inPatch, "%q is larger than %d MiB, the limit for showing a whole file.", file.Path, protocol.MaxFileTextBytes>>20)
	}
	var text bytes.Buffer
	if err := store.Stream(ctx, nil, &text, "cat-file", "blob", id); err != nil {
		return nil, err
	}
	if bytes.IndexByte(text.Bytes()[:min(text.Len(), binaryProbeBytes)], 0) >= 0 {
		return nil, notText
	}
	return text.Bytes(), nil
}

// unpack makes dir a store that has the objects of a layer's bundle and no others.
func unpack(ctx context.Context, home protocol.Home, layer protocol.Layer, dir string) (*git.Store, error) {
	store := &git.Store{Runner: git.Isolated(dir).With("GIT_DIR="+dir).Set("core.fsync", "none"), Path: dir, Format: "sha1"}
	if len(layer.Tree) == 2*sha256.Size {
		store.Format = "sha256"
	}
	if err := store.Do(ctx, "init", "--bare", "--template=", "--object-format="+string(store.Format)); err != nil {
		return nil, err
	}
	return store, store.Import(ctx, home, layer)
}

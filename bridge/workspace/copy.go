package workspace

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/workspace/internal/disk"
	"kaiwu/bridge/workspace/internal/git"
)

// copies are the user's ignored files in the workspace. Neither their paths nor
// their content under another name may enter the result.
type copies struct {
	paths map[string]bool
	blobs map[string]bool
}

const copyRemedy = "Correct the project's list of files to copy, then retry."

// copyIgnored copies files and folders, named from the project's folder.
func (w *Workspace) copyIgnored(repository string, names []string, tracked []git.IndexEntry) error {
	if len(names) == 0 {
		return nil
	}
	w.copied = copies{map[string]bool{}, map[string]bool{}}
	root, err := os.OpenRoot(repository)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range names {
		target := path.Join(w.Subdir, name)
		if path.IsAbs(name) || !isWorkFile(target) {
			return unusable(copyRemedy, "cannot copy %q: it is not among the repository's files", name)
		}
		if !protocol.Exists(filepath.Join(repository, target)) {
			w.note("copy_missing", "%q was not copied, because it is not in your checkout.", name)
			continue
		}
		err := fs.WalkDir(root.FS(), target, func(file string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir() && entry.Name() == ".git":
				return fs.SkipDir
			case entry.IsDir() || entry.Name() == ".git":
				return nil
			}
			return w.copyOne(root, file, entry.Type())
		})
		if err != nil {
			return unusable(copyRemedy, "cannot copy %q: %v", name, err)
		}
	}
	// What the repository already holds, such as a .env.example, is no secret.
	delete(w.copied.blobs, w.store.Format.TextID(""))
	for _, entry := range tracked {
		delete(w.copied.blobs, hex.EncodeToString(entry.ID))
	}
	return nil
}

func isWorkFile(name string) bool {
	return filepath.IsLocal(name) && name != "." &&
		!slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return strings.EqualFold(part, ".git") })
}

func (w *Workspace) copyOne(root *os.Root, name string, kind fs.FileMode) error {
	if _, tracked := w.known.files[name]; tracked || w.known.folders[name] {
		return nil
	}
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		if info, err := os.Lstat(filepath.Join(w.Dir, folder)); err == nil && !info.IsDir() {
			return errors.New(folder + " is not a folder in the attempt's base")
		}
	}
	w.copied.paths[name] = true
	target := filepath.Join(w.Dir, name)
	if kind == fs.ModeSymlink {
		return disk.CopyLink(root, name, target)
	}
	resolved, err := filepath.EvalSymlinks(filepath.Join(root.Name(), name))
	if err != nil {
		return err
	}
	if inside, err := filepath.Rel(root.Name(), resolved); err != nil || !isWorkFile(inside) {
		return errors.New("it is a link that leads out of the repository's files")
	}
	if err := disk.Copy(root, name, target); err != nil {
		return err
	}
	id, err := w.blobID(root, name)
	w.copied.blobs[id] = true
	return err
}

func (w *Workspace) blobID(root *os.Root, name string) (string, error) {
	file, info, err := disk.OpenRegular(root, name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return w.store.Format.BlobID(file, info.Size())
}

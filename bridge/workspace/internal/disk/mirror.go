package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Mirror copies into target each file and link of source that target lacks, or
// has with another size or time. It deletes only what is in the way.
func Mirror(source, target string) error {
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	root, err := os.OpenRoot(source)
	if err != nil {
		return err
	}
	return errors.Join(mirror(&group, root, target), group.Wait())
}

// mirror closes source.
func mirror(group *errgroup.Group, source *os.Root, target string) error {
	defer source.Close()
	if info, err := os.Lstat(target); err != nil || !info.IsDir() {
		if err := errors.Join(makeRoom(target), os.Mkdir(target, 0o777)); err != nil {
			return err
		}
	}
	entries, err := fs.ReadDir(source.FS(), ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := mirrorEntry(group, source, entry, filepath.Join(target, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func mirrorEntry(group *errgroup.Group, source *os.Root, entry fs.DirEntry, target string) error {
	switch entry.Type() {
	case fs.ModeDir:
		folder, err := source.OpenRoot(entry.Name())
		if err != nil {
			return err
		}
		descend := func() error { return mirror(group, folder, target) }
		if group.TryGo(descend) {
			return nil
		}
		return descend()
	case fs.ModeSymlink:
		return CopyLink(source, entry.Name(), target)
	case 0:
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if old, err := os.Lstat(target); err == nil && old.Mode().IsRegular() &&
			old.Size() == info.Size() && old.ModTime().Equal(info.ModTime()) {
			return nil
		}
		return Copy(source, entry.Name(), target)
	}
	return nil
}

package app

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/flate"

	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

const (
	manifestFile     = "manifest.json"
	maxManifestBytes = 256 << 20
)

// manifest lists an archive's other files. It is signed, so the archive can be
// checked anywhere.
type manifest struct {
	Schema    string          `json:"schema"`
	PublicKey string          `json:"public_key"`
	CreatedAt time.Time       `json:"created_at"`
	QuestID   int64           `json:"quest_id,omitzero"`
	Entries   int64           `json:"entries"`
	Files     []protocol.File `json:"files"`
}

// archive writes a zip file that ends with its manifest.
type archive struct {
	zip *zip.Writer
	manifest
}

func (a *App) newArchive(out io.Writer, schema string) *archive {
	zipped := zip.NewWriter(out)
	// Members are written one after another, so one compressor serves all.
	deflater, _ := flate.NewWriter(nil, flate.BestSpeed) // The level is valid.
	zipped.RegisterCompressor(zip.Deflate, func(member io.Writer) (io.WriteCloser, error) {
		deflater.Reset(member)
		return deflater, nil
	})
	return &archive{zipped, manifest{Schema: schema, PublicKey: protocol.FormatPublicKey(a.PublicKey()), CreatedAt: a.now()}}
}

func (z *archive) add(name string, write func(io.Writer) error) error {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: z.CreatedAt}
	header.SetMode(0o600)
	member, err := z.zip.CreateHeader(header)
	if err != nil {
		return err
	}
	sum := &sizedHash{Hash: sha256.New()}
	err = write(io.MultiWriter(member, sum))
	z.Files = append(z.Files, protocol.File{Name: name, SHA256: hex.EncodeToString(sum.Sum(nil)), Size: sum.size})
	return err
}

type sizedHash struct {
	hash.Hash
	size int64
}

func (h *sizedHash) Write(chunk []byte) (int, error) {
	h.size += int64(len(chunk))
	return h.Hash.Write(chunk)
}

func (z *archive) addText(name, text string) error {
	return z.add(name, func(out io.Writer) error { _, err := io.WriteString(out, text); return err })
}

func (z *archive) addFile(name, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return z.add(name, func(out io.Writer) error { _, err := io.Copy(out, file); return err })
}

func (a *App) seal(z *archive) error {
	signed, err := protocol.Sign(z.manifest, a.key)
	if err != nil {
		return err
	}
	return firstError(z.addText(manifestFile, string(signed)+"\n"), z.zip.Close())
}

// VerifyFile checks an exported audit, a Quest's bundle (also unpacked) or a
// backup, with no data folder.
func VerifyFile(name string) (Verdict, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		verdict, _, err := verifyArchive(os.DirFS(name))
		return verdict, err
	}
	file, err := os.Open(name)
	if err != nil {
		return Verdict{}, err
	}
	defer file.Close()
	magic := make([]byte, 2)
	if _, err := file.ReadAt(magic, 0); err != nil || string(magic) != "PK" {
		return verifyExportedAudit(file)
	}
	zipped, err := openArchive(name)
	if err != nil {
		return Verdict{}.conclude(err)
	}
	defer zipped.Close()
	verdict, _, err := verifyArchive(zipped)
	return verdict, err
}

func openArchive(name string) (*zip.ReadCloser, error) {
	zipped, err := zip.OpenReader(name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, err
	} else if err != nil {
		return nil, &Tampering{Message: fmt.Sprintf("%s is not a whole zip file: %s.", name, err)}
	}
	// Of two members with one name, a check could see one and a person the other.
	seen := map[string]bool{}
	for _, member := range zipped.File {
		if name := path.Clean(member.Name); seen[name] || !filepath.IsLocal(name) {
			return nil, errors.Join(brokenFile(member.Name, "was added"), zipped.Close())
		}
		seen[path.Clean(member.Name)] = true
	}
	return zipped, nil
}

func brokenFile(name, what string) *Tampering {
	return &Tampering{File: name, Message: fmt.Sprintf("%q %s.", name, what)}
}

func verifyArchive(files fs.FS) (Verdict, manifest, error) {
	listed, err := readManifest(files)
	verdict := Verdict{PublicKey: listed.PublicKey, Entries: listed.Entries, Files: len(listed.Files)}
	known := map[string]bool{manifestFile: true}
	for _, file := range listed.Files {
		if known[file.Name] = true; err == nil {
			err = copyMember(io.Discard, files, file)
		}
	}
	if err == nil {
		err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			// Finder leaves its own file in every folder that it shows.
			if err == nil && !entry.IsDir() && !known[name] && entry.Name() != ".DS_Store" {
				return brokenFile(name, "was added")
			}
			return err
		})
	}
	verdict, err = verdict.conclude(err)
	return verdict, listed, err
}

func readManifest(files fs.FS) (listed manifest, err error) {
	var text bytes.Buffer
	file, err := files.Open(manifestFile)
	if err == nil {
		defer file.Close()
		_, err = text.ReadFrom(io.LimitReader(file, maxManifestBytes))
	}
	var claimed manifest
	if err != nil || json.Unmarshal(text.Bytes(), &claimed) != nil {
		return listed, brokenFile(manifestFile, "is missing or cannot be read, so this is no bundle or backup of KAIWU's")
	}
	key, err := protocol.ParsePublicKey(claimed.PublicKey)
	if err != nil || protocol.Verify(text.Bytes(), key, &listed) != nil {
		return listed, brokenFile(manifestFile, "was changed after it was signed")
	}
	return listed, nil
}

// copyMember copies one file of an archive, and fails unless it is as listed.
func copyMember(out io.Writer, files fs.FS, listed protocol.File) error {
	member, err := files.Open(listed.Name)
	if err != nil {
		return brokenFile(listed.Name, "was removed")
	}
	defer member.Close()
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(sum, out), io.LimitReader(member, listed.Size+1)); store.IsFull(err) {
		return err
	} else if err != nil || hex.EncodeToString(sum.Sum(nil)) != listed.SHA256 {
		return brokenFile(listed.Name, "was changed")
	}
	return nil
}

package runtimes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"kaiwu/bridge/hostpath"
	"kaiwu/bridge/outbound"
	"kaiwu/bridge/protocol"
)

const (
	officialNode = "https://nodejs.org/dist"
	nodeLine     = "latest-v24.x"
	maxNodeBytes = 512 << 20
)

func downloadNode(ctx context.Context, progress func(protocol.Progress)) (Node, error) {
	dir, err := ownNodeDir()
	if err != nil {
		return Node{}, err
	}
	works := func(root string) bool {
		node, runs := inspectNode(ctx, filepath.Join(root, "bin"), nil)
		return runs && isSuitable(node.Version)
	}
	err = stage(ctx, dir, progress, func() bool { return works(dir) }, func(partial string) error {
		if err := fetchNode(ctx, partial, progress); err != nil {
			return err
		}
		if !works(partial) {
			return errors.New("it does not run on this system")
		}
		return nil
	})
	if err != nil {
		return Node{}, &protocol.Problem{
			Code: protocol.ProblemFailed, Message: "Cannot install Node: " + err.Error() + ".",
			Remedy: "Check the network and try again, set KAIWU_NODE_MIRROR to a mirror of " + officialNode + ", or install Node 24 yourself.",
		}
	}
	return FindNode(ctx)
}

func fetchNode(ctx context.Context, dir string, progress func(protocol.Progress)) error {
	mirror := strings.TrimRight(cmp.Or(os.Getenv("KAIWU_NODE_MIRROR"), os.Getenv("NODEJS_ORG_MIRROR"), officialNode), "/")
	client := &http.Client{Transport: outbound.Transport(), Timeout: time.Hour}
	defer client.CloseIdleConnections()
	var sums strings.Builder
	if err := get(ctx, client, mirror+"/"+nodeLine+"/SHASUMS256.txt", &sums, func(int64, int64) {}); err != nil {
		return err
	}
	platform := runtime.GOOS + "-" + nodeCPU()
	listed := regexp.MustCompile(`(?m)^\x{feff}?([0-9a-f]{64}) +\*?(node-(v[\d.]+)-` + platform + `\.tar\.gz)\s*$`).FindStringSubmatch(sums.String())
	if listed == nil {
		return fmt.Errorf("SHASUMS256.txt lists no build for %s", platform)
	}
	sum, name, version := listed[1], listed[2], listed[3]
	archive, err := os.Create(dir + ".tar.gz")
	if err != nil {
		return err
	}
	defer archive.Close()
	hash := sha256.New()
	err = get(ctx, client, mirror+"/"+version+"/"+name, io.MultiWriter(archive, hash), func(done, total int64) {
		progress(protocol.Progress{Message: "Downloading Node " + version, Done: int(done >> 20), Total: int(max(total, 0) >> 20)})
	})
	if err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != sum {
		return fmt.Errorf("%s does not match its checksum in SHASUMS256.txt", name)
	}
	guard := hostpath.New()
	tar, err := guard.Find("tar")
	if err != nil {
		return err
	}
	unpack := exec.CommandContext(ctx, tar, "-xzf", archive.Name(), "-C", dir, "--strip-components=1", "--no-same-owner")
	unpack.Env = []string{guard.Variable()}
	if output, err := unpack.CombinedOutput(); err != nil {
		return fmt.Errorf("unpack %s: %w: %s", name, err, output)
	}
	return nil
}

// get reports progress after each MiB.
func get(ctx context.Context, client *http.Client, url string, into io.Writer, progress func(done, total int64)) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", request.URL.Redacted(), response.Status)
	}
	for done := int64(0); done < maxNodeBytes; {
		copied, err := io.CopyN(into, response.Body, 1<<20)
		done += copied
		progress(done, response.ContentLength)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return fmt.Errorf("%s is over %d MiB", request.URL.Redacted(), maxNodeBytes>>20)
}

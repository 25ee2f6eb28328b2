package plugins

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/pantheon/pantheon/internal/finding"
	"github.com/pantheon/pantheon/internal/mcp/mcpclient"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/sys/process"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/redact"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

// npmSpec leaves out folders and git URLs, which npm would build.
var npmSpec = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(@\w[\w.-]*/)?\w[\w.-]*@[\w^~*][\w.^~*+-]*$`) })

// fetchPackage downloads a package with the user's npm, without its scripts and dependencies.
func (j *Job) fetchPackage(ctx context.Context, name, version, registry string) (fetched, string, error) {
	spec := name + "@" + cmp.Or(version, "latest")
	got, err := j.unpacked(spec, func(to *unpacker) error {
		npm, found := mcpclient.FindProgram(j.env(), "npm")
		switch {
		case !npmSpec().MatchString(spec) || strings.ContainsAny(registry, ` "&|<>^%`):
			return errors.New("that is not the name and version of a package in a registry")
		case !found:
			return errors.New("npm is needed for this; install it and put it on PATH")
		}
		dir, err := j.scratchDir()
		if err != nil {
			return err
		}
		var said process.Tail
		cmd := exec.Command(npm, "pack", "--ignore-scripts", "--loglevel=error", spec)
		if cmd.Dir, cmd.Env, cmd.Stderr = dir, j.env().Vars, &said; registry != "" {
			cmd.Args = append(cmd.Args, "--registry="+registry)
		}
		ctx, cancel := context.WithTimeout(ctx, fetchLimit)
		defer cancel()
		if err := process.Run(ctx, cmd); err != nil {
			return fmt.Errorf("%w: %.300s", err, phrase.OneLine(said.String()))
		}
		packed, err := os.ReadDir(dir)
		if err != nil || len(packed) != 1 {
			return cmp.Or(err, errors.New("npm left no package"))
		}
		data, err := textfile.ReadBytes(filepath.Join(dir, packed[0].Name()), pluginLimit.bytes)
		if err != nil {
			return err
		}
		return to.untar(data)
	})
	return got, wrappedIn(got.dir), err
}

func (j *Job) fetchArchive(ctx context.Context, address, sum string) (fetched, string, error) {
	got, err := j.unpacked(source{URL: address}.String(), func(to *unpacker) error {
		data, err := download(ctx, address)
		if err != nil {
			return err
		}
		if sum != "" && !strings.EqualFold(sum, fmt.Sprintf("%x", sha256.Sum256(data))) {
			return errors.New("it does not have the sha256 that the marketplace lists")
		}
		return to.unzip(data)
	})
	return got, wrappedIn(got.dir), err
}

func download(ctx context.Context, address string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchLimit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || request.URL.Scheme != "https" {
		return nil, errors.New("an archive's URL must start with https://")
	}
	response, err := http.DefaultClient.Do(request)
	if failed := (*url.Error)(nil); errors.As(err, &failed) {
		return nil, failed.Err
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || response.Request.URL.Scheme != "https" {
		return nil, fmt.Errorf("the server answered %d over %s", response.StatusCode, response.Request.URL.Scheme)
	}
	return textfile.ReadAll(response.Body, "the archive", pluginLimit.bytes)
}

// wrappedIn is the one folder that holds all of an archive, else ".".
func wrappedIn(dir string) string {
	entries, _ := os.ReadDir(dir)
	if len(entries) == 1 && entries[0].IsDir() && paths.Exists(filepath.Join(dir, entries[0].Name(), manifestDir)) ||
		len(entries) == 1 && entries[0].Name() == "package" {
		return entries[0].Name()
	}
	return "."
}

func (j *Job) unpacked(label string, fill func(*unpacker) error) (fetched, error) {
	dir, err := j.scratchDir()
	if err != nil {
		return fetched{}, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return fetched{}, err
	}
	defer root.Close()
	if err := fill(&unpacker{root, pluginLimit}); err != nil {
		return fetched{}, finding.FetchFailed.Newf("cannot fetch %s: %s", label, redact.Config(err.Error()))
	}
	return fetched{dir: dir, label: label}, nil
}

// unpacker writes an archive's regular files, within the limits and never outside its folder.
type unpacker struct {
	root *os.Root
	left limit
}

func (u *unpacker) file(name string, mode fs.FileMode, content io.Reader) error {
	switch {
	case mode.IsDir():
		return nil
	case !mode.IsRegular() || !filepath.IsLocal(name):
		return fmt.Errorf("%q is a link, or leads out of the archive", name)
	}
	if err := u.root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	out, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644|mode&0o111)
	if err != nil {
		return err
	}
	size, err := io.Copy(out, io.LimitReader(content, u.left.bytes+1))
	if err == nil && !u.left.take(size) {
		err = errors.New("it is larger than the limit of " + pluginLimit.String())
	}
	return errors.Join(err, out.Close())
}

func (u *unpacker) untar(data []byte) error {
	plain, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return err
	}
	for files := tar.NewReader(plain); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := u.file(header.Name, header.FileInfo().Mode(), files); err != nil {
			return err
		}
	}
}

func (u *unpacker) unzip(data []byte) error {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	for _, file := range archive.File {
		if strings.HasPrefix(file.Name, "__MACOSX/") {
			continue
		}
		content, err := file.Open()
		if err != nil {
			return err
		}
		if err := errors.Join(u.file(file.Name, file.Mode(), content), content.Close()); err != nil {
			return err
		}
	}
	return nil
}

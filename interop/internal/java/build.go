//go:build interop

package java

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// HelixVersion is the Helix release under test: $HELIX_VERSION, or else 1.4.3.
func HelixVersion() string {
	return cmp.Or(os.Getenv("HELIX_VERSION"), "1.4.3")
}

// A project is a Maven project under interop, built against one release.
type project struct {
	folder   string
	property string // The one that names the release.
	version  string
}

func helixProject(version string) project {
	return project{folder: "java", property: "helix.version", version: version}
}

// build compiles a project, unless that is done already, and returns its class path.
func build(ctx context.Context, p project) (string, error) {
	if err := checkTools(); err != nil {
		return "", err
	}
	dir, err := p.dir(ctx)
	if err != nil {
		return "", err
	}
	out := filepath.Join(dir, "target", p.version)
	if err := os.MkdirAll(out, 0o755); err != nil {
		return "", err
	}
	// Test binaries run side by side and share the output folder.
	lock, err := lockFile(ctx, filepath.Join(out, "build.lock"))
	if err != nil {
		return "", err
	}
	defer lock.Close()

	digest, err := sourceDigest(dir)
	if err != nil {
		return "", err
	}
	stamp := filepath.Join(out, "sources.sha256")
	if built, _ := os.ReadFile(stamp); string(built) != digest {
		if err := compile(ctx, p, dir); err != nil {
			return "", err
		}
		if err := os.WriteFile(stamp, []byte(digest), 0o644); err != nil {
			return "", err
		}
	}
	jars, err := os.ReadFile(filepath.Join(out, "classpath.txt"))
	return filepath.Join(out, "classes") + ":" + strings.TrimSpace(string(jars)), err
}

func checkTools() error {
	for _, tool := range []string{"java", "javac", "mvn"} {
		if _, err := exec.LookPath(tool); err != nil {
			const onDebian = "apt-get install default-jdk-headless maven"
			return fmt.Errorf("install JDK 17 or later and Maven (on Debian: %s): %w", onDebian, err)
		}
	}
	return nil
}

// dir asks Go where the module is, since a binary built with -trimpath does not know.
func (p project) dir(ctx context.Context) (string, error) {
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	return filepath.Join(strings.TrimSpace(string(root)), "interop", p.folder), nil
}

func compile(ctx context.Context, p project, dir string) error {
	cmd := exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "-D"+p.property+"="+p.version, "compile")
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "MAVEN_OPTS="+strings.Join(quickStartFlags, " ")+" "+os.Getenv("MAVEN_OPTS"))
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s with %s %s: %w\n%s", dir, p.property, p.version, err, output)
	}
	return nil
}

func sourceDigest(dir string) (string, error) {
	files := os.DirFS(dir)
	hash := sha256.New()
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == "target":
			return fs.SkipDir
		case err != nil || entry.IsDir():
			return err
		}
		data, err := fs.ReadFile(files, name)
		hash.Write([]byte(name))
		hash.Write(data)
		return err
	})
	return hex.EncodeToString(hash.Sum(nil)), err
}

// lockFile takes an exclusive lock, which lasts until the file is closed.
func lockFile(ctx context.Context, name string) (*os.File, error) {
	file, err := os.Create(name)
	if err != nil {
		return nil, err
	}
	err = Poll(ctx, func() error { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) })
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("lock %s: %w", name, err)
	}
	return file, nil
}

// Poll repeats try until it succeeds or ctx ends.
func Poll(ctx context.Context, try func() error) error {
	for {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w (last attempt: %w)", context.Cause(ctx), err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

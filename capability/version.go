package capability

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/strand/strand/helix"
)

// buildVersion returns a stamp that no other build has. The rollback guard is
// blind between two builds that share one.
func buildVersion(given string) (string, error) {
	if given == "" {
		return ownVersion()
	}
	if isPlaceholder(given) {
		return "", fmt.Errorf("%w: build version %q would be shared by different builds", helix.ErrInvalid, given)
	}
	return given, nil
}

func isPlaceholder(version string) bool {
	version = strings.TrimSpace(version)
	return version == "" || version == "(devel)" || strings.EqualFold(version, "unknown")
}

var ownVersion = sync.OnceValues(func() (string, error) {
	if info, ok := debug.ReadBuildInfo(); ok {
		if version := recordedVersion(info); version != "" {
			return version, nil
		}
	}
	digest, err := executableDigest()
	if err != nil {
		return "", fmt.Errorf("this build has no version of its own, so give it one with WithBuildVersion: %w", err)
	}
	return fmt.Sprintf("build-%x", digest[:10]), nil
})

// recordedVersion returns "" unless the information pins the source down.
func recordedVersion(info *debug.BuildInfo) string {
	vcs := map[string]string{}
	for _, setting := range info.Settings {
		vcs[setting.Key] = setting.Value
	}
	switch {
	case vcs["vcs.modified"] == "true" || strings.HasSuffix(info.Main.Version, "+dirty"):
		return ""
	case !isPlaceholder(info.Main.Version):
		return info.Main.Version
	default:
		return vcs["vcs.revision"]
	}
}

func executableDigest() ([]byte, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hash.Sum(nil), err
}

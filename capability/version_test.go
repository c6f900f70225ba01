package capability

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyAVersionThatPinsTheSourceIsUsed(t *testing.T) {
	for _, c := range []struct{ module, commit, modified, want string }{
		{"v1.2.3", "abc", "false", "v1.2.3"},
		{"(devel)", "abc", "false", "abc"},
		{"(devel)", "abc", "true", ""},
		{"v1.2.3+dirty", "", "", ""},
		{"(devel)", "", "", ""},
	} {
		info := &debug.BuildInfo{
			Main: debug.Module{Version: c.module},
			Settings: []debug.BuildSetting{
				{Key: "vcs.revision", Value: c.commit},
				{Key: "vcs.modified", Value: c.modified},
			},
		}
		require.Equal(t, c.want, recordedVersion(info), "%+v", c)
	}

	r, err := NewRegistry(nil)
	require.NoError(t, err)
	require.Regexp(t, `^build-[0-9a-f]{20}$`, r.BuildVersion(), "a test binary has only its hash")
}

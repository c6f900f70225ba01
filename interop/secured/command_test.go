//go:build interop

package secured

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// commandDir holds the strand command, which the sites share.
var commandDir string

var buildCommand = sync.OnceValues(func() (string, error) {
	path := filepath.Join(commandDir, "strand")
	if out, err := exec.Command("go", "build", "-o", path, "../../cmd/strand").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return path, nil
})

// A commandLogin is what the command is given to log in with.
type commandLogin struct {
	flags, variables []string
}

func (s *site) strand(t *testing.T, login commandLogin, arguments ...string) (string, error) {
	program, err := buildCommand()
	require.NoError(t, err)
	arguments = slices.Concat([]string{"--zk", s.addr, "--cluster", "typed", "--timeout", "1m"}, login.flags, arguments)
	cmd := exec.CommandContext(testContext(t), program, arguments...)
	cmd.Env = append(os.Environ(), login.variables...)
	out, err := cmd.CombinedOutput()
	require.NotContains(t, string(out), "app secret")
	return string(out), err
}

// command has app make a cluster that it shares with Java, and that other cannot read.
func (s *site) command(t *testing.T, app, other commandLogin) {
	for _, line := range [][]string{{"cluster", "create"}, {"instance", "add", "node_1"}} {
		out, err := s.strand(t, app, append(line, "--acl", "private", "--acl-sasl", "java"+s.idSuffix)...)
		require.NoError(t, err, out)
	}
	instances, err := s.peer.Cluster("typed").Instances(testContext(t))
	require.NoError(t, err)
	require.Equal(t, []string{"node_1"}, instances)

	out, err := s.strand(t, other, "instance", "list")
	require.Error(t, err, out)
	require.Contains(t, out, "access denied")
	require.NotContains(t, out, "SASL login", "the login works, and the ACL refuses")

	out, err = s.strand(t, commandLogin{}, "instance", "list")
	require.Error(t, err, out)
	require.Contains(t, out, "log in with --sasl-file, --keytab or --kerberos")
}

package restore_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/testkit/recorded"
	"github.com/strand/strand/internal/zk/znodes"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

var (
	ofSessions = regexp.MustCompile(`/(MESSAGES|EXTERNALVIEW|CUSTOMIZEDVIEW|CONTROLLER/(ERRORS|STATUSUPDATES))/`)
	strandsOwn = regexp.MustCompile(`/PROPERTYSTORE/STRAND($|/)`)
)

func without(nodes []znodes.Node, paths *regexp.Regexp) []znodes.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n znodes.Node) bool { return paths.MatchString(n.Path) })
}

func lasting(nodes []znodes.Node) []znodes.Node {
	return slices.DeleteFunc(without(sorted(nodes), ofSessions), func(n znodes.Node) bool { return n.Ephemeral })
}

func TestJavasClustersComeBackByteForByte(t *testing.T) {
	for _, name := range recorded.Names() {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.restore(dumpOf(t, recorded.Nodes(name)))
			require.NoError(t, s.cluster.Check(s.ctx))
			assert.Equal(t, lasting(recorded.Nodes(name)), without(s.tree("/demo"), strandsOwn))
		})
	}
}

// The sample is what that release printed of a cluster with two live participants.
func TestADumpOfTheFirstReleaseRestores(t *testing.T) {
	sample, err := os.ReadFile("testdata/271ccbf.jsonl")
	require.NoError(t, err)
	dump, err := admin.ReadDump(bytes.NewReader(sample))
	require.NoError(t, err)
	s := newSite(t)
	_, err = admin.New(s.cluster).Restore(s.ctx, dump)
	require.ErrorIs(t, err, admin.ErrNeedsConsent)
	require.ErrorContains(t, err, "no checksum")
	require.Equal(t, []string{"a_1", "b_1"}, s.restore(dump))

	c := lead(s)
	c.start("a_1")
	c.requireAwaiting("b_1")
	c.start("b_1")
	c.converge()
	c.requireTokensGrow(1)
	empty := newSite(t)

	// Wherever it is cut, it is refused or has all that is in use.
	lines := bytes.SplitAfter(sample, []byte("\n"))
	whole := slices.IndexFunc(lines, func(l []byte) bool { return bytes.Contains(l, []byte("DEFS/MasterSlave\"")) })
	require.Positive(t, whole)
	for n := range whole + 1 {
		dump, err := admin.ReadDump(bytes.NewReader(bytes.Join(lines[:n], nil)))
		if err == nil {
			_, err = empty.admin().PreviewRestore(s.ctx, dump)
		}
		require.ErrorIs(t, err, helix.ErrInvalid, "%d lines", n)
	}
}

// large returns a cluster that takes several transactions, by size and by count.
func large() []znodes.Node {
	nodes := recorded.Nodes("message-transition")
	for i := range 2 {
		data := bytes.Repeat([]byte{0xff, byte(i)}, core.DefaultMaxStored/3)
		nodes = append(nodes, znodes.Node{Path: fmt.Sprint("/demo/PROPERTYSTORE/large", i), Data: data})
	}
	for i := range 1100 {
		nodes = append(nodes, znodes.Node{Path: fmt.Sprint("/demo/PROPERTYSTORE/small", i)})
	}
	return nodes
}

// cutAt spoils the nth request from now, and with a refusal all after it. Of each transaction
// it counts the operation on the record of progress.
func (s *site) cutAt(n int, fault error) (mend func() (wasCut bool)) {
	var seen atomic.Int64
	remove := s.server.Intercept(func(r helixtest.Request) error {
		inTransaction := r.Op == helixtest.OpCreate || r.Op == helixtest.OpSet
		if r.Path == "/" || (inTransaction && !strings.HasSuffix(r.Path, "/STRAND_RESTORING")) {
			return nil
		}
		count := int(seen.Add(1))
		if count == n || (count > n && !errors.Is(fault, helixtest.ErrLoseReply)) {
			return fault
		}
		return nil
	})
	return func() bool {
		remove()
		return int(seen.Load()) >= n
	}
}

func TestACutAtEveryRequest(t *testing.T) {
	nodes := large()
	dump, want := dumpOf(t, nodes), znodes.Digest(lasting(nodes))
	for _, fault := range []error{errors.New("gone"), helixtest.ErrLoseReply} {
		cuts := 0
		for wasCut := true; wasCut; cuts++ {
			t.Run(fmt.Sprint(fault, " at ", cuts+1), func(t *testing.T) {
				s := newSite(t)
				mend := s.cutAt(cuts+1, fault)
				_, err := s.admin().Restore(s.ctx, dump)
				wasCut = mend()
				if errors.Is(fault, helixtest.ErrLoseReply) || !wasCut {
					require.NoError(t, err)
				} else {
					require.Error(t, err)
					s.requireClosed()
					s.restore(dump)
				}
				require.Equal(t, want, znodes.Digest(without(s.tree("/demo"), strandsOwn)))
			})
		}
		assert.Greater(t, cuts, 15)
	}
}

// requireClosed fails if anyone can act on the cluster.
func (s *site) requireClosed() {
	before := znodes.Digest(s.tree("/demo"))
	p, err := participant.New(s.cluster, "server-1_12000")
	require.NoError(s, err)
	defer p.Close()
	require.ErrorIs(s, p.Start(s.ctx), helix.ErrNoCluster)
	c, err := controller.New(s.cluster, "c")
	require.NoError(s, err)
	defer c.Close()
	require.ErrorIs(s, c.Start(s.ctx), helix.ErrNoCluster)
	err = s.admin().AddResource(s.ctx, "other", "MasterSlave", helix.FullAuto, admin.WithPartitions(1))
	require.Error(s, err)
	router, err := routing.New(spectator.New(s.cluster))
	require.NoError(s, err)
	defer router.Close()
	require.ErrorIs(s, router.Start(s.ctx), helix.ErrNoCluster)
	for _, dir := range []string{"EXTERNALVIEW", "LIVEINSTANCES", "CONTROLLER"} {
		require.Empty(s, s.tree("/demo/"+dir))
	}
	require.Equal(s, before, znodes.Digest(s.tree("/demo")))
}

// restoreHalf stops a restore before its last transaction.
func (s *site) restoreHalf(dump *admin.Dump) {
	s.restoreUpTo(dump, helixtest.OpDelete, "/demo/STRAND_RESTORING")
}

// restoreUpTo stops a restore before the transaction that has an operation.
func (s *site) restoreUpTo(dump *admin.Dump, op helixtest.Op, path string) {
	defer s.server.Intercept(func(r helixtest.Request) error {
		if r.Op == op && r.Path == path {
			return errors.New("gone")
		}
		return nil
	})()
	_, err := s.admin().Restore(s.ctx, dump)
	require.ErrorContains(s, err, "system error")
}

func TestNothingIsOverwritten(t *testing.T) {
	dump, other := dumpOf(t, recorded.Nodes("bucketized")), dumpOf(t, recorded.Nodes("compressed"))
	for why, occupy := range map[string]func(*site){
		"overwrites nothing":     func(s *site) { require.NoError(t, s.admin().CreateCluster(s.ctx)) },
		"already exists, and":    func(s *site) { s.server.Put("/demo/of-another-program", nil) },
		"this dump was finished": func(s *site) { s.restore(dump) },
		"part of another dump":   func(s *site) { s.restoreHalf(other) },
	} {
		s := newSite(t)
		occupy(s)
		writes := s.server.Stats().Writes
		_, previewErr := s.admin().PreviewRestore(s.ctx, dump)
		_, err := s.admin().Restore(s.ctx, dump)
		for _, err := range []error{previewErr, err} {
			require.ErrorIs(t, err, helix.ErrExists)
			require.ErrorContains(t, err, why)
		}
		require.Equal(t, writes, s.server.Stats().Writes)
	}
}

func TestWhatAJavaControllerLeavesIsNoObstacle(t *testing.T) {
	s, nodes := newSite(t), recorded.Nodes("bucketized")
	s.server.Put("/demo/STATEMODELDEFS/MasterSlave", []byte("built in"))
	s.restoreHalf(dumpOf(t, nodes))
	s.server.Put("/demo/STATEMODELDEFS/OnlineOffline", []byte("built in"))
	s.restore(dumpOf(t, nodes))
	assert.Equal(t, lasting(nodes), without(s.tree("/demo"), strandsOwn))
}

func TestARecordOfAnotherWriterIsNotOverwritten(t *testing.T) {
	s, dump := newSite(t), dumpOf(t, large())
	const path = "/demo/PROPERTYSTORE/small999" // It is in the last batch.
	mend := s.server.Intercept(func(r helixtest.Request) error {
		if r.Path == path {
			return helixtest.ErrDeny
		}
		return nil
	})
	_, err := s.admin().Restore(s.ctx, dump)
	require.ErrorIs(t, err, helix.ErrDenied)
	mend()
	s.server.Put(path, []byte("theirs"))
	_, err = s.admin().Restore(s.ctx, dump)
	require.ErrorContains(t, err, "another client has written")
	require.ErrorContains(t, err, path)
}

func TestHalfARestoreCanBeDroppedAndNotCreatedOver(t *testing.T) {
	s := newSite(t)
	s.restoreHalf(dumpOf(t, recorded.Nodes("compressed")))
	require.ErrorIs(t, s.admin().CreateCluster(s.ctx), helix.ErrExists)
	require.NoError(t, s.admin().DropCluster(s.ctx))
	s.restore(dumpOf(t, recorded.Nodes("bucketized")))
}

func TestADumpThatIsNotWholeIsRefused(t *testing.T) {
	nodes := recorded.Nodes("bucketized")
	whole := text(t, summarized(nodes, 0)).String()
	lastLine := strings.LastIndex(strings.TrimSpace(whole), "\n")
	bare := func(leftOut string) string { return text(t, without(nodes, regexp.MustCompile(leftOut))).String() }
	for why, file := range map[string]string{
		"it is empty":           "\n",
		"it is cut short":       whole[:lastLine],
		"unexpected EOF":        whole[:len(whole)-10],
		"it is partial":         text(t, summarized(nodes, 1)).String(),
		"it was changed":        strings.Replace(whole, "server-1_12000", "********", 1),
		"it has format 2":       strings.Replace(whole, `"format":1`, `"format":2`, 1),
		"no cluster's own":      bare(`^/demo($|/[^I])|/INSTANCES`),
		"lacks the parent":      bare(`/IDEALSTATES/cache$`),
		"it lacks CONTROLLER":   bare(`/CONTROLLER`),
		"twice":                 bare(`^$`) + `{"path":"/demo/CONFIGS"}`,
		"is not within cluster": bare(`^$`) + `{"path":"/other"}`,
	} {
		_, err := admin.ReadDump(strings.NewReader(file))
		assert.ErrorIs(t, err, helix.ErrInvalid, why)
		assert.ErrorContains(t, err, why)
	}
	_, err := admin.ReadDump(strings.NewReader("\uFEFF" + strings.ReplaceAll(whole, "\n", "\r\n\r\n")))
	assert.NoError(t, err)
}

func TestWhatCannotBeDoneIsRefusedBeforeAnyWrite(t *testing.T) {
	with := func(nodes ...znodes.Node) *admin.Dump {
		return dumpOf(t, append(recorded.Nodes("empty-cluster"), nodes...))
	}
	tomorrow := fmt.Sprintf(`{"id":"RESTORED","simpleFields":{"FORMAT_VERSION":"1","TOKEN_OFFSET":"1","TIME":"%d"}}`,
		time.Now().Add(24*time.Hour).UnixMilli())
	s := newSite(t)
	for why, dump := range map[string]*admin.Dump{
		"/huge is too large": with(znodes.Node{Path: "/demo/PROPERTYSTORE/huge", Data: make([]byte, 2<<20)}),
		"this machine's clock": with(znodes.Node{Path: "/demo/PROPERTYSTORE/STRAND"},
			znodes.Node{Path: "/demo/PROPERTYSTORE/STRAND/RESTORED", Data: []byte(tomorrow)}),
	} {
		_, err := s.admin().Restore(s.ctx, dump)
		assert.ErrorContains(t, err, why)
	}
	_, err := admin.New(s.cluster.Client().Cluster("renamed")).Restore(s.ctx, with())
	assert.ErrorContains(t, err, "the dump is of cluster demo")
	_, err = s.admin().DryRun(s.ctx, func(a *admin.Admin) error {
		_, err := a.Restore(s.ctx, with())
		return err
	})
	assert.ErrorIs(t, err, helix.ErrInvalid)
	assert.Zero(t, s.server.Stats().Writes)
}

func TestAChrootIsMadeAndTheClientsACLApplies(t *testing.T) {
	s := newSite(t)
	private := helix.WithACL(helix.ACL{Scheme: "auth", Allow: helix.PermAll})
	owner := s.connect("/new/place", helix.WithDigest("operator", "secret"), private)
	_, err := admin.New(owner).Restore(s.ctx, dumpOf(t, recorded.Nodes("bucketized")))
	require.NoError(t, err)
	_, err = owner.Store().Get(s.ctx, "IDEALSTATES/cache")
	require.NoError(t, err)
	_, err = s.connect("/new/place").Store().Get(s.ctx, "IDEALSTATES/cache")
	require.ErrorIs(t, err, helix.ErrDenied)
}

// Package zksuite states ZooKeeper's behaviour as tests. The embedded server and the real one both
// pass it, which is what makes a test on the first say something about the second.
//
// Most cases speak the wire protocol themselves, since a client library hides or refuses what they
// need to see. The rest go through zkconn, as Strand does.
package zksuite

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/strand/strand/internal/zk/zkwire"
)

// patience bounds every wait. A passing run never uses it up.
const patience = time.Minute

const pollInterval = 5 * time.Millisecond

// Run tests the standalone server at addr, which must grant session timeouts from one second to one
// minute. Each case works under a new top-level node, and leaves it behind.
func Run(t *testing.T, addr string) {
	runCases(t, addr, []testCase{
		{"TimeoutNegotiation", testTimeoutNegotiation},
		{"Resume", testResume},
		{"ResumeRefused", testResumeRefused},
		{"CloseSession", testCloseSession},
		{"Expiry", testExpiry},
		{"PacketLimit", testPacketLimit},
		{"BadRequests", testBadRequests},
		{"Pipelining", testPipelining},
		{"Stat", testStat},
		{"NilAndEmptyData", testNilAndEmptyData},
		{"Sequential", testSequential},
		{"Errors", testErrors},
		{"Paths", testPaths},
		{"Multi", testMulti},
		{"MultiFailure", testMultiFailure},
		{"Watches", testWatches},
		{"WatchOrder", testWatchOrder},
		{"SetWatches", testSetWatches},
		{"TreeWatch", testTreeWatch},
		{"TreeNeedsReadPermission", testTreeNeedsReadPermission},
		{"RemoveWatches", testRemoveWatches},
		{"Permissions", testPermissions},
		{"Digest", testDigest},
		{"NoSASL", testNoSASL},
		{"SetACL", testSetACL},
		{"WatchNeedsReadPermission", testWatchNeedsReadPermission},
		{"LinkReadsAndWrites", testLinkReadsAndWrites},
		{"LinkWatchesEphemeral", testLinkWatchesEphemeral},
		{"LinkDigest", testLinkDigest},
		{"LinkGetsMany", testLinkGetsMany},
		{"LinkSharesWatches", testLinkSharesWatches},
	})
}

// RunBefore39 tests the watches of a server from ZooKeeper 3.6 to 3.8.
func RunBefore39(t *testing.T, addr string) {
	runCases(t, addr, []testCase{
		{"TreeWatch", testTreeWatch},
		{"OneModeForAPath", testOneModeForAPath},
		{"LinkSharesWatches", testLinkSharesWatches},
	})
}

type testCase struct {
	name string
	test func(*testing.T, site)
}

func runCases(t *testing.T, addr string, cases []testCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { c.test(t, newSite(t, addr, "/zksuite-"+rand.Text())) })
	}
}

// A site is a server and the node under which one case works.
type site struct {
	addr, root string
}

func newSite(t *testing.T, addr, root string) site {
	s := site{addr: addr, root: root}
	c := s.connect(t)
	c.must(create(root, nil, 0), request{op: zkwire.OpClose})
	return s
}

func (s site) path(name string) string { return s.root + "/" + name }

package zkdriver

import (
	"fmt"
	"runtime/debug"
	"sync"
)

const (
	driverModule = "github.com/go-zookeeper/zk"
	// testedVersion is the one in go.mod, which this package's tests run against.
	testedVersion = "v1.0.4"
)

// An assumption is something that the shim needs of the driver, and that its API does
// not promise. Each completes the sentence "Strand assumes that the driver ...".
type assumption string

// The socket and the dialer check these on every connection.
const (
	writesWholePackets assumption = "writes one whole packet at a time"
	resumesItsSession  assumption = "begins each connection by asking for the session that it has"
	leavesLowXidsFree  assumption = "leaves the lowest request ids unused"
	reportsDisconnects assumption = "reports each lost connection to its event callback"
)

// The self-test checks these as well.
const (
	usesOurDialer   assumption = "connects through the dialer that it is given"
	keepsErrorCodes assumption = "returns errors from which the server's code can be told"
	namesRefusedOp  assumption = "returns a result for each operation of a failed transaction"
	failsLostCalls  assumption = "fails a call whose connection is lost, and does not send it again"
	stopsWhenClosed assumption = "stops, and closes its event channel, when it is closed"
)

// An IncompatibleError says that the program was built with a version of the driver
// that the shim cannot make safe.
type IncompatibleError struct {
	found    string
	broken   assumption
	evidence error // not wrapped, so that nobody takes it for a passing failure
}

func incompatible(broken assumption, evidence error) *IncompatibleError {
	return &IncompatibleError{found: linkedVersion(), broken: broken, evidence: evidence}
}

func (e *IncompatibleError) Error() string {
	return fmt.Sprintf(
		"incompatible ZooKeeper driver: this program has %s %s, and Strand needs %s or one that behaves like it: "+
			"Strand assumes that the driver %s, but %v",
		driverModule, e.found, testedVersion, e.broken, e.evidence)
}

var linkedVersion = sync.OnceValue(func() string {
	info, _ := debug.ReadBuildInfo()
	return versionIn(info)
})

// versionIn describes the driver that a program was built with. Info may be nil.
func versionIn(info *debug.BuildInfo) string {
	const unknown = "(version unknown)"
	if info == nil {
		return unknown
	}
	for _, module := range info.Deps {
		if module.Path != driverModule {
			continue
		}
		if module.Replace == nil {
			return module.Version
		}
		return fmt.Sprintf("%s => %s %s", module.Version, module.Replace.Path, module.Replace.Version)
	}
	return unknown
}

// verified remembers a pass of the self-test. A failure is not remembered, since a
// process that was paused can fail for lack of time.
var verified struct {
	sync.Mutex
	passed bool
}

// Verify returns an *[IncompatibleError] if the driver that the program was built with
// breaks one of the shim's assumptions. The tested version passes at once. Any other is
// run against a scripted server in memory, once in a process, and without any I/O.
func Verify() error {
	if linkedVersion() == testedVersion {
		return nil
	}
	verified.Lock()
	defer verified.Unlock()
	if verified.passed {
		return nil
	}
	err := newSelfTest().run()
	verified.passed = err == nil
	return err
}

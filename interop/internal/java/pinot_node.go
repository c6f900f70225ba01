//go:build interop

package java

import (
	"context"
	"os"
	"path/filepath"
	"slices"
)

// openedPackages are those of the JDK that Pinot reaches into.
var openedPackages = []string{
	"java.nio", "sun.nio.ch", "java.lang", "java.util", "java.lang.reflect", "jdk.internal.misc",
}

// A PinotNode is a JVM that runs any roles of one Pinot cluster, on loopback.
type PinotNode struct{ *Peer }

// StartPinotNode starts a JVM with no role yet. Its roles keep their data in dir.
func StartPinotNode(ctx context.Context, zkAddr, cluster, dir string, opts ...Option) (PinotNode, error) {
	hosts, err := writeHostsFile(dir)
	if err != nil {
		return PinotNode{}, err
	}
	o := newOptions(append(slices.Clone(opts),
		WithProperty("user.timezone", "UTC"),
		WithProperty("java.io.tmpdir", dir),
		WithProperty("jdk.net.hosts.file", hosts),
	))
	o.project = pinotProject
	for _, name := range openedPackages {
		o.jvmFlags = append(slices.Clip(o.jvmFlags), "--add-opens=java.base/"+name+"=ALL-UNNAMED")
	}
	peer, err := startPeer(ctx, o, "PinotMain", zkAddr, cluster, dir)
	return PinotNode{peer}, err
}

// writeHostsFile makes the JVM's only source of host names. If Pinot cannot resolve the machine's own
// name, it finds its address by pointing a socket at a public one.
func writeHostsFile(dir string) (string, error) {
	machine, err := os.Hostname()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	name := filepath.Join(dir, "hosts")
	return name, os.WriteFile(name, []byte(loopback+" localhost "+machine+"\n"), 0o644)
}

// StartController starts Pinot's controller, which creates the cluster.
func (n PinotNode) StartController(ctx context.Context, port string) error {
	return n.do(ctx, "startController", args{"port": port})
}

// StartBroker starts Pinot's broker, without the multi-stage engine.
func (n PinotNode) StartBroker(ctx context.Context, port string) error {
	return n.do(ctx, "startBroker", args{"port": port})
}

// StartServer starts a server of the default tenant, with port as its Netty port.
func (n PinotNode) StartServer(ctx context.Context, port string) error {
	return n.do(ctx, "startServer", args{"port": port})
}

// BuildSegment builds an offline segment from a table config, a schema and an array of rows. It
// returns the path of the archive to upload.
func (n PinotNode) BuildSegment(ctx context.Context, name string, config, schema, rows any) (string, error) {
	a := args{"name": name, "config": config, "schema": schema, "rows": rows}
	return ask[string](ctx, n.Peer, "buildSegment", a)
}

//go:build interop

package java

// quickStartFlags trade peak speed for start-up time and a small footprint.
var quickStartFlags = []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx1g"}

// An Option adjusts a Java process.
type Option func(*options)

type options struct {
	project     project
	jvmFlags    []string
	properties  []string
	zooConfig   map[string]string
	quorumRoute func(from, to int, addr string) string
}

func newOptions(opts []Option) options {
	o := options{
		project:     helixProject(HelixVersion()),
		jvmFlags:    quickStartFlags,
		zooConfig:   map[string]string{},
		quorumRoute: func(_, _ int, addr string) string { return addr },
	}
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

// WithHelixVersion chooses the Helix release in place of [HelixVersion].
func WithHelixVersion(version string) Option {
	return func(o *options) { o.project = helixProject(version) }
}

// WithJVMFlags replaces the default flags, which favour a quick start. A
// benchmark must use it, since they turn the optimizing compiler off.
func WithJVMFlags(flags ...string) Option {
	return func(o *options) { o.jvmFlags = flags }
}

// WithProperty sets a Java system property.
func WithProperty(name, value string) Option {
	return func(o *options) { o.properties = append(o.properties, "-D"+name+"="+value) }
}

// WithZooConfig sets an entry of a ZooKeeper server's zoo.cfg.
func WithZooConfig(key, value string) Option {
	return func(o *options) { o.zooConfig[key] = value }
}

// WithQuorumRoute puts proxies between the members of an ensemble. Member from
// follows member to, whose quorum port is at addr, through the address that
// route returns. Members count from 0. Election traffic stays direct.
func WithQuorumRoute(route func(from, to int, addr string) string) Option {
	return func(o *options) { o.quorumRoute = route }
}

// Package differential compares Strand's controller with Java's.
//
// [Generate] turns a seed into a [Scenario]: a cluster and a sequence of events.
// [GenerateWeighted] does so for a cluster with capacities and WAGED resources.
// The test, which needs the build tag interop, plays it in two clusters of Java
// participants, one under each kind of controller. After each event it waits
// until both have settled, and gives what it saw to [Judge]. Generating and
// judging are functions of values, and use none of Strand's own rules, so that a
// fault in a rule cannot hide on both sides.
//
//	HELIX_VERSION=2.0.1 SEED=1 SEEDS=200 go test -tags interop -timeout 1h -v ./interop/differential
//
// PARALLEL sets how many seeds run at once. docs/differences.md describes the
// checks, and lists the differences that are allowed.
package differential

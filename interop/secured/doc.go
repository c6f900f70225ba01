// Package secured holds the tests of SASL on real ZooKeeper, with MIT's KDC on loopback and
// Java Helix members that log in too. They run on one version of Helix, since a login is
// the business of ZooKeeper's client alone.
package secured

// Package secured holds the tests of SASL on real ZooKeeper, with MIT's KDC on loopback and
// Java Helix members that log in too. They run once, with the one version of Helix whose
// members can.
package secured

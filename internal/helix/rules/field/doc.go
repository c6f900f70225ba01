// Package field names the fields of Helix's records, in one file for each kind
// of record. All are simple fields unless noted. A name that several kinds share
// stands once, in shared.go. Package message has those that only a message uses.
//
// It is the one part of the rules that imports none of Strand, so that package helix,
// whose types the other rules are written in, can use it too.
package field

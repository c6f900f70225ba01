// Package rules is the one home of Helix's rules, as functions of values. It does
// no I/O and reads no clock.
//
//   - Package field names the fields of Helix's records.
//   - [Cluster] and [Resource] are the settings in effect, taken from the cluster
//     config, the ideal state and the resource config in Java's order.
//   - [Assignable], [MayLead], [Routable] and their neighbours say what an
//     instance may do.
//   - [Serving] says which states serve, and [Deal] hands a [Model]'s states out
//     down a list.
//   - [Normalize] turns what people type into what Java reads, [Readable] does the
//     reverse, and [BadValues] finds what is stored in neither form.
//
// The controller, admin, participants and routers must agree on all of these, or
// one waits for what another will never do. So a caller asks here, and does not
// compare an operation, a state's count or a setting's text by itself.
package rules

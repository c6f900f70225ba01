// Package rewrite turns a parsed query into the one that servers are sent.
//
// [Compile] does what needs no table, and [Bind] fits the result to one. Both
// follow Pinot's broker wherever a client could tell: an expression's text is
// the name of its column, so even a rewrite that saves no work has to be the
// same. A filter shows only in the rows that it lets through, so there the
// package keeps the meaning of what was written, also where Pinot does not.
//
// No function changes the query that it is given.
package rewrite

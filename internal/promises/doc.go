// Package promises has only tests. They hold the project to what it has promised:
// its public API, the records that it has stored, the code in its manual, and the
// order of its packages.
package promises

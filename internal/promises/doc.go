// Package promises has only tests. They hold the project to what it has promised:
// its public API, the records that it has stored, and the code in its manual.
package promises

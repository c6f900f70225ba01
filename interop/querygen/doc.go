// Package querygen turns a seed into a query in Pinot's single-stage SQL.
//
// A [Query] keeps its clauses apart, and says how far each of its values is
// determined, so that a judge can ask for the same rows without a limit, and
// knows where two right answers may differ. The package shares no code with the
// broker, so a fault in one cannot hide in the other.
package querygen

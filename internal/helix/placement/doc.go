// Package placement decides which instances hold the replicas and top states of a cluster's
// resources. It starts from where they are, and moves only what the rules and evenness demand.
// The same request gives the same answer.
//
// Replicas are placed first, and then the top states among them. Both are slots in a table,
// and there are two ways to fill one:
//
//   - Counting, in the files count*.go, is for slots that are all alike. It makes each resource
//     even to within one, and then their sum.
//   - Weighing, in the files weigh*.go, is for slots that use capacity. It keeps within every
//     capacity, also while replicas move, and evens out the use of all resources together.
//
// Either way a slot that does not exist yet can move at no cost, so those moves come first.
package placement

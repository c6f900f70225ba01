// Package planner decides what a controller does. [Plan] takes one resource from
// its ideal and current states to the transitions that may start, [Admit] throttles
// those of all resources, and [ExternalView] sums a resource up.
//
// They are functions of their arguments: they do no I/O, call nothing that does, and
// read no clock. So the controller and admin, which asks what a controller would
// still do, get the same answer from the same records.
//
// Plan takes each partition through three steps:
//
//  1. Assigning gives each replica a target state, by the resource's mode. A
//     replica that gets none is to be dropped.
//  2. Holding leaves the top state where it is, if its successor is not ready.
//  3. Stepping asks for each replica's next transition toward its target, where
//     that passes no state's bound.
package planner

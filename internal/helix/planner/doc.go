// Package planner decides what a controller does. [PlanAll] takes resources from
// their ideal and current states to the transitions that may start, [Admit] throttles
// those, and [ExternalView] sums a resource up.
//
// They are functions of their arguments: they do no I/O, call nothing that does, and
// read no clock. So the controller and admin, which asks what a controller would
// still do, get the same answer from the same records.
//
// PlanAll takes each partition through these steps:
//
//  1. Recalling finds which copies are current, from the record of holders and the
//     replicas' states.
//  2. Assigning gives each replica a target state, by the resource's mode. One that
//     lacks the data and cannot get it stays idle. One that gets no target is
//     dropped, once enough others serve. In a host swap the new instance mirrors the old.
//  3. Holding leaves the top state where it is, if its successor is not ready.
//  4. Stepping asks for each replica's next transition toward its target, where
//     that passes no state's bound.
//  5. Remembering says what the record must hold before those are sent.
//
// A partition's plan rests on no other's, but through a FULL_AUTO resource's layout and
// pace. So PlanAll compares its arguments with those of the previous result, takes only the
// partitions that a difference touches through the steps, and shares the rest. A change of
// settings has all planned afresh. Either way the result is the same.
//
// Resources bear on one another in two ways. The FULL_AUTO ones get their layouts together,
// between the first two steps: see ask.go and place.go. And all that have weights share the
// instances' capacities: see room.go.
package planner

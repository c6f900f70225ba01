package differential

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var stateOfLetter = map[byte]string{'M': "MASTER", 'S': "SLAVE", 'O': offline, 'E': failed, 'D': dropped}

// viewOf reads a word for each partition of db, with a letter for each instance:
// "MS.. ..SM" has db_0 on n_0 and n_1, and db_1 on n_2 and n_3.
func viewOf(text string) View {
	view := View{}
	for number, word := range strings.Fields(text) {
		states := map[string]string{}
		for i := range len(word) {
			if word[i] != '.' {
				states[fmt.Sprint("n_", i)] = stateOfLetter[word[i]]
			}
		}
		view[fmt.Sprint("db_", number)] = states
	}
	return view
}

// runOf returns a run from one view to another. Its transitions follow one another,
// and each is a partition, an instance and two states: "02SM" promotes db_0 on n_2.
func runOf(before, after, log string) Run {
	outcome := func(text string) Outcome {
		return Outcome{Views: map[string]View{"db": viewOf(text)}, Reported: map[string]View{"db": viewOf(text)}}
	}
	run := Run{Before: outcome(before), After: outcome(after)}
	for i, word := range strings.Fields(log) {
		start := time.Unix(int64(2*i), 0)
		run.Log = append(run.Log, Transition{
			Resource: "db", Partition: "db_" + word[:1], Instance: "n_" + word[1:2],
			From: stateOfLetter[word[2]], To: stateOfLetter[word[3]], Start: start, End: start.Add(time.Second),
		})
	}
	return run
}

func still(view string) Run { return runOf(view, view, "") }

// A change is a part of an example's event.
type change func(*Step)

// stepOf returns a step in a cluster of four instances. Its one resource is
// MasterSlave, with two partitions of two replicas.
func stepOf(mode Mode, java, strand Run, changes ...change) Step {
	db := Resource{Name: "db", Mode: mode, Model: masterSlave, Partitions: 2, Replicas: 2}
	switch mode {
	case Customized:
		db.Maps = viewOf("MS.. ..MS")
	case SemiAuto:
		db.Lists = map[string][]string{"db_0": {"n_0", "n_1"}, "db_1": {"n_2", "n_3"}}
	}
	c := Cluster{Helix: "2.0.1", Resources: []Resource{db}}
	for i := range 4 {
		in := Instance{Name: fmt.Sprint("n_", i), Zone: fmt.Sprint("z", i%2), Host: fmt.Sprint("h", i)}
		in.Live, in.Operation = true, Enabled
		c.Instances = append(c.Instances, in)
	}
	s := Step{Event: Event{Kind: PutResource, Subject: "db", Before: c, After: c.clone()}, Java: java, Strand: strand}
	for _, apply := range changes {
		apply(&s)
	}
	return s
}

func operate(instance int, o Operation) change {
	return func(s *Step) {
		s.Kind, s.Subject = Operate, s.After.Instances[instance].Name
		s.After.Instances[instance].Operation = o
	}
}

func stop(instance int) change {
	return func(s *Step) {
		s.Kind, s.Subject = Stop, s.After.Instances[instance].Name
		s.After.Instances[instance].Live = false
	}
}

func list(instances ...string) change {
	return func(s *Step) {
		r := &s.After.Resources[0]
		if r.Lists == nil {
			r.Lists = map[string][]string{}
		}
		r.Lists["db_0"] = instances
	}
}

func zoned(s *Step)         { s.After.Zoned = true }
func inMaintenance(s *Step) { s.Java.After.Maintenance, s.Strand.After.Maintenance = "USER", "USER" }
func threeReplicas(s *Step) { s.After.Resources[0].Replicas = 3 }
func delayed(s *Step)       { s.After.Delay, s.After.Resources[0].MinActive = true, 1 }

// swapping makes n_3 the twin of n_0.
func swapping(s *Step) { s.After.Instances[3].Host, s.After.Instances[3].Operation = "h0", SwappingIn }

func overloaded(javaEnters, strandEnters bool) change {
	return func(s *Step) {
		s.Kind, s.After.Limit = Overload, 1
		s.Java.After.LimitTripped, s.Strand.After.LimitTripped = javaEnters, strandEnters
	}
}

func persisting(java, strand string) change {
	return func(s *Step) {
		s.After.Persist = "PERSIST_BEST_POSSIBLE_ASSIGNMENT"
		s.Java.After.Persisted = map[string]View{"db": viewOf(java)}
		s.Strand.After.Persisted = map[string]View{"db": viewOf(strand)}
	}
}

// faultsOf returns the checks that a step fails.
func faultsOf(s Step) []Check {
	var checks []Check
	for _, fault := range Judge(s).Faults {
		checks = append(checks, fault.Check)
	}
	return slices.Compact(checks)
}

const even = "MS.. ..MS"

func TestGoodHistoriesPass(t *testing.T) {
	for name, s := range map[string]Step{
		"equal views":       stepOf(SemiAuto, still(even), still(even)),
		"another placement": stepOf(FullAuto, still(even), still("..SM SM.."), zoned),
		"forced drops": stepOf(FullAuto,
			still("MS.. .SM."), runOf(even, "MS.. .SM.", "11OS 13SO 13OD"), operate(3, Evacuating)),
		"only one was short of a replica": stepOf(FullAuto,
			still("MS.. .SM."), runOf(even, "MS.. ..M.", ""), stop(3), delayed),
		"a leader for a moment": stepOf(FullAuto,
			runOf("", even, ""), runOf("", even, "01OS 01SM 00OS 01MS 00SM")),
		"a mirror":  stepOf(FullAuto, still("MS.S .SM."), still("MS.S SM.S"), swapping),
		"persisted": stepOf(SemiAuto, still(even), still(even), persisting(even, even)),
		"overload":  stepOf(FullAuto, still(""), still(even), overloaded(true, true)),
	} {
		require.Equal(t, Verdict{Allowed: map[string][]Difference{}}, Judge(s), name)
	}
}

func TestEachCheckFailsOnABadHistory(t *testing.T) {
	good := still(even)
	// The promotion begins before the demotion has ended.
	overlap := func(s *Step) { s.Strand.Log[0].End = s.Strand.Log[1].End }
	moved := runOf(even, "SM.. ..MS", "00MS 01SM")
	ledEarlier := func(s *Step) {
		s.Strand.Earlier = runOf("", "", "00SM").Log
		s.Strand.Earlier[0].Start = time.Time{}
	}
	replaced := runOf(even, "M.S. ..MS", "02OS 01SO 01OD")

	for _, c := range []struct {
		name string
		want Check
		step Step
	}{
		{"another master", CheckViews, stepOf(SemiAuto, good, still("SM.. ..MS"))},
		{"a missing replica", CheckViews, stepOf(Customized, good, still("M... ..MS"))},
		{"a dropped resource stays", CheckViews, stepOf(SemiAuto, still(""), good, func(s *Step) {
			s.After.Resources = nil
		})},
		{"a pin is ignored", CheckViews, stepOf(FullAuto, good, still("M.S. .S.M"), list("n_0", "n_1"))},
		{"a stale view of Java's", CheckReported, stepOf(SemiAuto, good, good, func(s *Step) {
			s.Java.After.Views = nil
		})},
		{"a stale view", CheckReported, stepOf(SemiAuto, good, good, func(s *Step) { s.Strand.After.Reported = nil })},
		{"nothing persisted", CheckPersisted, stepOf(FullAuto, good, good, persisting(even, ""))},
		{"another persisted", CheckPersisted, stepOf(SemiAuto, good, good, persisting(even, "SM.. ..MS"))},
		{"no maintenance", CheckMaintenance, stepOf(SemiAuto, good, good, inMaintenance, func(s *Step) {
			s.Strand.After.Maintenance = ""
		})},
		{"the limit trips nothing", CheckMaintenance, stepOf(FullAuto, good, good, overloaded(true, false))},
		{"two masters for a moment", CheckBounds, stepOf(SemiAuto, moved, runOf(even, "SM.. ..MS", "00MS 01SM"),
			overlap, ledEarlier)},
		{"one short", CheckCounts, stepOf(FullAuto, good, still("M... ..MS"))},
		{"one over", CheckCounts, stepOf(FullAuto, good, still("MSS. ..MS"))},
		{"Java has more", CheckCounts, stepOf(FullAuto, still("MSS. ..MS"), good)},
		{"below the minimum", CheckCounts, stepOf(FullAuto, good, runOf(even, "MS.. ..M.", ""), stop(3), delayed,
			func(s *Step) { s.After.Resources[0].ConfigMinActive = 2 })},
		{"no fail-over in maintenance", CheckLeaders, stepOf(FullAuto, good, still("SS.. ..MS"), inMaintenance)},
		{"one zone", CheckZones, stepOf(FullAuto, good, still("M.S. .M.S"), zoned)},
		{"the resource's limit", CheckLimits, stepOf(FullAuto, good, still("MS.. .SM."), func(s *Step) {
			s.After.Resources[0].Limit = 1
		})},
		{"the cluster's limit", CheckLimits, stepOf(FullAuto, good, still("MS.. .SM."), overloaded(true, true))},
		{"serves though disabled", CheckStrays, stepOf(FullAuto, still("MS.. .SM."), still("MS.. .SMS"),
			operate(3, Disabled), inMaintenance)},
		{"no mirror", CheckMirrors, stepOf(FullAuto, still("MS.S .SM."), still("MS.. .SM."), swapping)},
		{"a copy in maintenance", CheckCopies, stepOf(FullAuto, good, runOf(even, "MS.. .SM.", "11OS"),
			stop(3), inMaintenance)},
		{"a copy within the delay", CheckCopies, stepOf(FullAuto, good, runOf(even, "MS.. .SM.", "11OS"),
			stop(3), delayed)},
		{"a copy despite errors", CheckCopies, stepOf(FullAuto, good, runOf("MS.E E.MS", "MSSE E.MS", "02OS"))},
		{"break before make", CheckDips, stepOf(FullAuto, replaced, runOf(even, "M.S. ..MS", "01SO 02OS 01OD"))},
		{"a needless move", CheckDrops, stepOf(FullAuto, good, replaced)},
		{"two moves that cancel out", CheckDrops, stepOf(FullAuto, good,
			runOf(even, "M..S .SM.", "03OS 11OS 01SO 13SO"))},
		{"dropped and made again", CheckDrops, stepOf(FullAuto, good, runOf(even, even, "01SO 01OD 01OS"), delayed)},
		{"a needless demotion", CheckDemotions, stepOf(FullAuto, good, moved)},
		{"demoted and promoted again", CheckDemotions, stepOf(FullAuto, good, runOf(even, even, "00MS 00SM"))},
	} {
		require.Equal(t, []Check{c.want}, faultsOf(c.step), c.name)
	}
}

func TestAMoveMayEvenOutTheSumOfResources(t *testing.T) {
	// Within db, n_1 and n_3 only change places.
	moved := runOf("MS.. .SM. M..S", "MS.. ..MS M..S", "13OS 11SO 11OD")
	beside := func(other string) Step {
		return stepOf(FullAuto, still("MS.. .SM. M..S"), moved, func(s *Step) {
			s.After.Resources[0].Partitions = 3
			logs := s.After.Resources[0]
			logs.Name, logs.Partitions = "logs", 0
			s.After.Resources = append(s.After.Resources, logs)
			views := map[string]View{"db": moved.After.Views["db"], "logs": viewOf(other)}
			s.Strand.After = Outcome{Views: views, Reported: views}
		})
	}
	require.NotContains(t, checksOf(Judge(beside("MS..")).Faults), CheckDrops)
	require.Contains(t, checksOf(Judge(beside("M..S")).Faults), CheckDrops)
}

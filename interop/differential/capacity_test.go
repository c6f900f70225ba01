package differential

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// weighed gives both partitions of db a weight of 100, and the instances these capacities.
func weighed(capacities ...int) change {
	return func(s *Step) {
		s.After.Keys = 1
		s.After.Resources[0].WAGED = true
		s.After.Resources[0].Weights = map[string]Amounts{"db_0": {100}, "db_1": {100}}
		for i, capacity := range capacities {
			s.After.Instances[i].Capacity = Amounts{capacity}
		}
	}
}

func checksOf(differences []Difference) []Check {
	var checks []Check
	for _, d := range differences {
		checks = append(checks, d.Check)
	}
	return slices.Compact(checks)
}

func TestACapacityHoldsInTheMiddleOfAMove(t *testing.T) {
	// The slave of db_1 takes the place of db_0's on n_1, which has room for one.
	exchange := func(log string) Run {
		run := runOf(even, "M..S .SM.", "01OS "+log)
		run.Earlier, run.Log = run.Log[:1], run.Log[1:]
		return run
	}
	dropsFirst := exchange("03OS 01SO 01OD 11OS 13SO 13OD")
	loadsFirst := exchange("03OS 01SO 11OS 01OD 13SO 13OD")
	sizes := weighed(200, 150, 200, 200)

	verdict := Judge(stepOf(FullAuto, loadsFirst, dropsFirst, sizes))
	require.Empty(t, verdict.Faults)
	require.Equal(t, []Check{CheckCapacities}, checksOf(verdict.Lapses))
	require.Equal(t, []Check{CheckCapacities}, checksOf(Judge(stepOf(FullAuto, dropsFirst, loadsFirst, sizes)).Faults))
}

func TestTheFullestInstanceIsHeldToJavasOrTheTolerance(t *testing.T) {
	spread, piled := still(even), still("MS.. .SM.")
	// With db_1 a little heavier, it matters a little which half is the larger.
	crossed := still("..MS MS..")
	uneven := func(larger int) change {
		return func(s *Step) {
			weighed(larger, larger, 300, 300)(s)
			s.After.Resources[0].Weights["db_1"] = Amounts{100 * larger / 300}
		}
	}
	for name, c := range map[string]struct {
		java, strand Run
		sizes        change
		tooFull      bool
	}{
		"fuller than Java's":   {spread, piled, weighed(300, 300, 300, 300), true},
		"as full as Java's":    {piled, piled, weighed(300, 300, 300, 300), false},
		"both over capacity":   {piled, piled, weighed(300, 150, 300, 300), true},
		"Java leaves one out":  {still("MS.. ..M."), piled, weighed(300, 300, 300, 300), false},
		"beyond the tolerance": {crossed, spread, uneven(330), true},
		"within the tolerance": {crossed, spread, uneven(309), false},
	} {
		require.Equal(t, c.tooFull, len(compareFullest(stepOf(FullAuto, c.java, c.strand, c.sizes))) > 0, name)
	}
}

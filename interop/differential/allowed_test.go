package differential

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func mapped(view string) change { return func(s *Step) { s.After.Resources[0].Maps = viewOf(view) } }

func disabled(s *Step)  { s.After.Resources[0].Disabled = true }
func inBuckets(s *Step) { s.After.Resources[0].Buckets = true }

func crushed(s *Step) { s.After.Resources[0].Crush = true }

func oneReplica(s *Step) { s.After.Resources[0].Replicas = 1 }

func started(s *Step) { s.Kind, s.Subject = Start, "n_3" }

func old(s *Step) { s.After.Helix = "1.3.2" }

func strandEnters(s *Step) { s.After.MaxOffline, s.Strand.After.Maintenance = 1, "CONTROLLER" }

// examples holds for each allowance a step that it covers, and then steps that
// are like that one, but faults.
func examples() map[string][]Step {
	good := still(even)
	firstDropped := runOf(even, ".... ..MS", "")
	staleJava := func(s *Step) { s.Java.After.Views = map[string]View{"db": viewOf("MS.S ..MS")} }
	staleStrand := func(s *Step) { s.Strand.After.Views = map[string]View{"db": viewOf("MS.S ..MS")} }
	refilled := runOf("M... .M..", "M..E M...", "10OS 11MS 10SM 11SO 11OD")
	moveSlave := "13OS 11SO 11OD"
	return map[string][]Step{
		"empty-placement": {
			stepOf(SemiAuto, firstDropped, good, list()),
			stepOf(SemiAuto, good, firstDropped, list()),
			stepOf(SemiAuto, runOf(even, "MS..", ""), good, func(s *Step) { s.After.Resources[0].Partitions = 1 }),
		},
		"make-before-break": {
			stepOf(SemiAuto, runOf(even, "M... ..M.", ""), runOf(even, "MS.. ..M.", ""), list("n_0", "n_3"), stop(3)),
			stepOf(SemiAuto, runOf(even, "M..S ..MS", ""), runOf(even, "MS.S ..MS", ""), list("n_0", "n_3")),
			stepOf(FullAuto, still("MS.. .SM."), runOf(even, "MS.. .SMS", ""), operate(3, Evacuating)),
			stepOf(Customized, runOf(even, "M... ..M.", ""), runOf(even, "MS.. ..M.", ""),
				mapped("M..S ..MS"), stop(3)),
		},
		"customized-stays": {
			stepOf(Customized, runOf(even, "M... ..MS", ""), good, operate(1, Evacuating)),
			stepOf(Customized, runOf(even, "M... ..MS", ""), good, operate(1, Disabled)),
			stepOf(Customized, runOf(even, "M... ..MS", ""), runOf(even, "MO.. ..MS", ""), operate(1, Evacuating)),
		},
		"unknown-follows": {
			stepOf(SemiAuto, good, runOf(even, "SM.. ..MS", ""), operate(0, Unknown)),
			stepOf(SemiAuto, runOf(even, "SM.. ..MS", ""), good, operate(0, Unknown)),
			stepOf(SemiAuto, good, runOf(even, "SM.. ..MS", ""), operate(0, Evacuating)),
		},
		"unknown-keeps-idle": {
			stepOf(SemiAuto, runOf(even, ".O.. ..OO", ""), runOf(even, "OO.. ..OO", ""), operate(0, Unknown), disabled),
			stepOf(SemiAuto, runOf(even, ".O.. ..OO", ""), runOf(even, "OO.. ..OO", ""), disabled),
		},
		"deleted-is-dropped": {
			stepOf(SemiAuto, still(even+" O..."), good, operate(0, Unknown)),
			stepOf(SemiAuto, still(even+" .O.."), good, operate(0, Unknown)),
			stepOf(SemiAuto, good, still(even+" O..."), operate(0, Unknown)),
		},
		"left-over": {
			stepOf(SemiAuto, still(".O.. ..OO"), still("OO.. ..OO"), disabled),
			stepOf(SemiAuto, still("M... ..MS"), still("MO.. ..MS")),
			stepOf(Customized, good, runOf(even, "M... ..MS", ""), operate(1, Evacuating)),
		},
		"mirror-stays": {
			stepOf(SemiAuto, runOf("MS.S", ".M..", ""), runOf("MS.S", ".M.S", ""), swapping, stop(0)),
			stepOf(SemiAuto, runOf("MS.S", "MS..", ""), still("MS.S"), swapping),
		},
		"mirror-takes-no-place": {
			stepOf(FullAuto, still("M..S .SM."), still("MS.S .SM."), swapping),
			stepOf(FullAuto, still("MS.S ..M."), still("MS.S .SM."), swapping, crushed),
		},
		"stale-bucket": {
			stepOf(SemiAuto, good, good, inBuckets, staleJava),
			stepOf(SemiAuto, good, good, inBuckets, staleStrand),
			stepOf(SemiAuto, good, good, staleJava),
		},
		"more-replicas-than-zones": {
			stepOf(FullAuto, good, still("MSS. .SMS"), threeReplicas, zoned),
			stepOf(FullAuto, good, still("MSS. .SMS"), threeReplicas, crushed),
			stepOf(FullAuto, still("MSS. .SMS"), good, threeReplicas, zoned),
		},
		"old-error-dropped": {
			stepOf(Customized, runOf("ME..", "M...", "01ED"), still("ME.."), func(s *Step) { s.After.Helix = "1.4.3" }),
			stepOf(Customized, runOf("ME..", "M...", "01ED"), still("ME..")),
			stepOf(Customized, runOf("MS..", "M...", "01OD"), still("MS.."), func(s *Step) { s.After.Helix = "1.4.3" }),
		},
		"old-evacuation-fills": {
			stepOf(Customized, runOf("", even, ""), runOf("", "M... ..MS", ""), operate(1, Evacuating), old),
			stepOf(Customized, runOf("", even, ""), runOf("", "M... ..MS", ""), operate(1, Evacuating)),
			stepOf(Customized, good, runOf(even, "M... ..MS", ""), operate(1, Evacuating), old),
		},
		"old-evacuation-falls-short": {
			stepOf(FullAuto, good, runOf(even, "MS.. .SM.", ""), operate(3, Evacuating), crushed, old),
			stepOf(FullAuto, good, runOf(even, "MS.. .SM.", ""), operate(3, Evacuating), crushed),
			stepOf(FullAuto, still("MS.. .SM."), runOf(even, "MS.. ..M.", ""), operate(3, Evacuating), old),
		},
		"old-evacuation-is-no-outage": {
			stepOf(SemiAuto, good, good, operate(0, Evacuating), operate(1, Evacuating), strandEnters, old),
			stepOf(SemiAuto, good, good, operate(0, Evacuating), operate(1, Evacuating), strandEnters),
			stepOf(SemiAuto, good, good, operate(0, Evacuating), strandEnters, old),
		},
		"no-replica-left-out": {
			stepOf(FullAuto, still("MSS. MS.."), still("MSS. SSM."), threeReplicas, stop(3)),
			stepOf(FullAuto, still("MSS. MS.."), still("MSS. SSM."), threeReplicas, stop(3), crushed),
			stepOf(FullAuto, still("MSS. SSM."), still("MSS. MS.."), threeReplicas, stop(3)),
		},
		"makes-room": {
			stepOf(FullAuto, still("MS.. ..M."), good, weighed()),
			stepOf(FullAuto, good, still("MS.. ..M."), weighed()),
			stepOf(FullAuto, still("MS.. ..M."), good, crushed),
		},
		"coarse-weights": {
			stepOf(FullAuto, good, still("MS.. .SM."), weighed(300, 300, 300, 300)),
			stepOf(FullAuto, good, still("MS.. .SM."), weighed(300, 150, 300, 300)),
			stepOf(FullAuto, still("M.S. ..MS"), still("MS.. .SM."), weighed(900, 300, 900, 900)),
		},
		"only-copy-returns": {
			stepOf(FullAuto, still("M... .M.."), refilled, oneReplica, started),
			stepOf(FullAuto, still("M... .M.."), refilled, oneReplica),
			stepOf(FullAuto, still("M... .M.."), runOf("M... .M..", "M..E ..M.", "12OS 11MS 12SM 11SO 11OD"),
				oneReplica, started),
		},
		"evening-out": {
			stepOf(FullAuto, still("MS.. .SM."), runOf("MS.. .SM.", even, moveSlave)),
			stepOf(FullAuto, good, runOf(even, "MS.. .SM.", "11OS 13SO 13OD")),
		},
	}
}

func TestEachAllowanceIsNarrow(t *testing.T) {
	all := examples()
	require.Len(t, all, len(Allowances))
	for _, a := range Allowances {
		steps := all[a.Name]
		require.Greater(t, len(steps), 1, a.Name)

		covered := Judge(steps[0])
		require.Empty(t, covered.Faults, a.Name)
		require.Equal(t, []string{a.Name}, keysOf(covered.Allowed))
		for i, s := range steps[1:] {
			require.NotEmpty(t, Judge(s).Faults, "%s covers its example %d", a.Name, i+1)
		}
	}
}

func TestTheManualListsEachAllowanceWithItsReason(t *testing.T) {
	page, err := os.ReadFile("../../docs/differences.md")
	require.NoError(t, err)
	list, _, found := strings.Cut(string(page), "## The test")
	require.True(t, found)

	var documented, coded []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\|.*\\|(.*)\\|$").FindAllStringSubmatch(list, -1) {
		documented = append(documented, row[1])
		require.NotEmpty(t, strings.TrimSpace(row[2]), "%s has no reason", row[1])
	}
	for _, a := range Allowances {
		coded = append(coded, a.Name)
	}
	require.Equal(t, coded, documented)
}

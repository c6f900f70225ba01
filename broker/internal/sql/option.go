package sql

import (
	"strings"

	"github.com/strand/strand/broker/internal/query"
)

// ParseOptions reads the options of a request, written as "a=1;b=2".
func ParseOptions(text string) (map[string]string, error) {
	if len(text) > MaxLength {
		return nil, query.Errorf(query.BadSQL, "the options have %d bytes, and the limit is %d", len(text), MaxLength)
	}
	options := map[string]string{}
	for pair := range strings.SplitSeq(text, ";") {
		pair = strings.TrimSpace(pair)
		if pair == "" {
			continue
		}
		name, value, ok := strings.Cut(pair, "=")
		if !ok || strings.Contains(value, "=") {
			return nil, query.Errorf(query.BadSQL, "an option is written as name=value, not %s", excerpt(pair))
		}
		name, value = OptionName(strings.TrimSpace(name)), strings.TrimSpace(value)
		if earlier, repeated := options[name]; repeated && earlier != value {
			return nil, query.Errorf(query.BadSQL, "the option %s has two values", excerpt(name))
		}
		options[name] = value
	}
	return options, nil
}

// OptionName returns Pinot's spelling of an option's name in any letter case.
// A name that Pinot does not know stays as it is.
func OptionName(text string) string {
	plain := strings.ReplaceAll(text, string(kelvinSign), "k")
	for _, name := range optionNames {
		if len(name) == len(plain) && strings.EqualFold(name, plain) {
			return name
		}
	}
	return text
}

// kelvinSign is the one character beyond ASCII whose lower case in Java is within it.
const kelvinSign = '\u212a'

const conflictingOption = "the option %s is also set, in other letter case, to another value"

// An optionSet collects options, of which the last wins.
type optionSet struct {
	values map[string]string
	// spellings has each name as it was first written, or "" once it was written in two ways.
	spellings map[string]string
}

// add reports false if one option has two spellings and two values. Which of
// them Pinot takes depends on the order of a hash table.
func (s *optionSet) add(spelling, value string) bool {
	if s.values == nil {
		s.values = map[string]string{}
		s.spellings = map[string]string{}
	}
	name := OptionName(spelling)
	earlier, repeated := s.values[name]
	s.values[name] = value
	if repeated && s.spellings[name] != spelling {
		s.spellings[name] = ""
		return earlier == value
	}
	s.spellings[name] = spelling
	return true
}

var optionNames = []string{
	"AndScanReordering", "accurateGroupByWithoutOrderBy", "allowReverseOrder", "applicationName",
	"autoRewriteAggregationType", "chunkSizeExtractFinalResult", "clientQueryId", "collectGCStats", "cursorNumRows",
	"dropResults", "enableMultiClusterRouting", "enableNullHandling", "errorOnNumGroupsLimit",
	"excludeVirtualColumns", "explainAskingServers", "explainPlanVerbose", "extraPassiveTimeoutMs",
	"filteredAggregationsSkipEmptyGroups", "getCursor", "groupTrimThreshold", "ignoreMissingSegments",
	"inPredicateLookupAlgorithm", "inPredicatePreSorted", "inferInvalidSegmentPartition", "inferPartitionHint",
	"inferRealtimeSegmentPartition", "isSecondaryWorkload", "joinOverflowMode",
	"liteModeLeafStageFanOutAdjustedLimit", "liteModeLeafStageLimit", "maxExecutionThreads",
	"maxInitialResultHolderCapacity", "maxQueryResponseSizeBytes", "maxRowsInJoin", "maxRowsInWindow",
	"maxServerResponseSizeBytes", "maxStreamingPendingBlocks", "minBrokerGroupTrimSize",
	"minInitialIndexedTableCapacity", "minSegmentGroupTrimSize", "minServerGroupTrimSize",
	"mseMaxInitialResultHolderCapacity", "mseMinGroupTrimSize", "multiStageLeafLimit", "numGroupsLimit",
	"numGroupsWarningLimit", "numReplicaGroupsToQuery", "numThreadsExtractFinalResult",
	"optimizeMaxInitialResultHolderCapacity", "orderedPreferredPools", "queryHash", "regexDictSizeThreshold",
	"routingOptions", "runInBroker", "sampler", "scanStarTreeNodes", "serverReturnFinalResult",
	"serverReturnFinalResultKeyUnpartitioned", "skipIndexes", "skipPlannerRules", "skipUnavailableServers",
	"skipUpsert", "skipUpsertView", "sortAggregateLimitThreshold",
	"sortAggregateSingleThreadedNumSegmentsThreshold", "sortExchangeCopyThreshold", "stageParallelism", "timeoutMs",
	"traceRuleProductions", "upsertViewFreshnessMs", "useBrokerPruning", "useFixedReplica",
	"useLeafServerForIntermediateStage", "useLiteMode", "useMSEToFillEmptyResponseSchema", "useMultistageEngine",
	"usePhysicalOptimizer", "usePlannerRules", "useScanReorderOpt", "useSpools", "useStarTree",
	"windowOverflowMode", "workloadName",
}

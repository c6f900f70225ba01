package query

import "strings"

// IsAggregation reports whether Pinot has an aggregation function of that name,
// which is spelled as in [Expr.Name].
func IsAggregation(name string) bool {
	if variant, ok := strings.CutPrefix(name, "percentile"); ok {
		return isPercentile(variant)
	}
	switch name {
	case "count", "min", "max", "sum", "avg", "minmaxrange",
		"countmv", "minmv", "maxmv", "summv", "avgmv", "minmaxrangemv",
		"minlong", "maxlong", "minstring", "maxstring",
		"sum0", "$sum0", "sumint", "sumlong", "sumprecision", "sumarraylong", "sumarraydouble",
		"mode", "anyvalue", "firstwithtime", "lastwithtime", "booland", "boolor",
		"varpop", "varsamp", "stddevpop", "stddevsamp", "covarpop", "covarsamp",
		"skewness", "kurtosis", "fourthmoment", "histogram",
		"distinctcount", "distinctsum", "distinctavg", "distinctcountbitmap",
		"distinctcountmv", "distinctsummv", "distinctavgmv", "distinctcountbitmapmv",
		"distinctcountoffheap", "segmentpartitioneddistinctcount",
		"distinctcounthll", "distinctcountrawhll", "distinctcounthllplus", "distinctcountrawhllplus",
		"distinctcounthllmv", "distinctcountrawhllmv", "distinctcounthllplusmv", "distinctcountrawhllplusmv",
		"distinctcountsmarthll", "distinctcountsmarthllplus", "fasthll",
		"distinctcountull", "distinctcountrawull", "distinctcountsmartull",
		"distinctcountthetasketch", "distinctcountrawthetasketch",
		"distinctcountcpcsketch", "distinctcountrawcpcsketch",
		"distinctcounttuplesketch", "distinctcountrawintegersumtuplesketch",
		"sumvaluesintegersumtuplesketch", "avgvalueintegersumtuplesketch",
		"frequentlongssketch", "frequentstringssketch",
		"arrayagg", "listagg", "idset", "stunion", "timeseriesaggregate",
		"exprmin", "exprmax",
		"pinotparentaggexprmin", "pinotparentaggexprmax", "pinotchildaggexprmin", "pinotchildaggexprmax",
		"funnelcount", "funnelcompletecount", "funnelmaxstep", "funnelmatchstep",
		"funnelstepdurationstats", "funneleventsfunctioneval":
		return true
	}
	return false
}

// isPercentile judges what follows "percentile" in a name: a sketch, a rank and
// "mv", each of which may be left out, as in "tdigest95mv".
func isPercentile(variant string) bool {
	sketch := strings.TrimRight(strings.TrimSuffix(variant, "mv"), "0123456789")
	switch sketch {
	case "", "est", "rawest", "tdigest", "rawtdigest", "kll", "rawkll":
		return true
	}
	return variant == "smarttdigest"
}

// Aggregates reports whether e is an aggregation or has one within it.
func (e *Expr) Aggregates() bool {
	for part := range e.All() {
		if part.Kind == Function && IsAggregation(part.Name) {
			return true
		}
	}
	return false
}

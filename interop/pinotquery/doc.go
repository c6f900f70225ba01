// Package pinotquery tests Strand's broker on two live Pinot clusters. Its tests have the build tag
// interop, and need Python 3 with its venv module beside the JDK and Maven.
//
// [Judge] holds Strand's answer to a generated query to that of Pinot's broker, but for the listed
// [Differences]. It is plain Go. SEED and SEEDS choose the queries:
//
//	SEED=1 SEEDS=10000 go test -tags interop -timeout 1h -v -run Generated ./interop/pinotquery
//
// The clusters take half a minute to start. To keep them between runs, start the command in the folder
// hold, and set PINOT_RIG as it says. The tests that kill a JVM are then skipped.
package pinotquery

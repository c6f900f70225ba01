// Package pinotquery tests Strand's broker on two live Pinot clusters. Its tests have the build tag
// interop, and need Python 3 with its venv module beside the JDK and Maven.
//
// The clusters take half a minute to start. To keep them between runs, start the command in the folder
// hold, and set PINOT_RIG as it says. The tests that kill a JVM are then skipped.
package pinotquery

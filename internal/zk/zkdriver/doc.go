// Package zkdriver is the shim around github.com/go-zookeeper/zk, here called the driver.
// No other part of the library imports it, and none of its types leave this package.
//
// A [Client] is the driver confined to one session, and a [Conn] is one connection of that
// session. The driver is not forked. The shim repairs it from outside, through four seams:
// the host list, the dialer, the event callback, and a socket that edits the packets
// passing through. It leaves every decision to its owner, package zkconn.
//
// # Defects and repairs
//
// A test named here is in this package, or in zkconn's where it says so.
//
// Sessions:
//
//   - Defect: after an expiry the driver takes a new session in silence, and sends its
//     queued requests under that.
//     Repair: the socket sees the expiry in the handshake, and the dialer refuses from then on.
//     Test: zkconn.TestQueuedWritesDieWithTheirSession.
//   - Defect: a request whose caller was told of a lost connection may still be queued,
//     and goes out on the next one.
//     Repair: [Client.Accept] waits for every earlier call.
//     Test: TestAcceptWaitsForEarlierCalls, zkconn.TestQueuedWritesSettleBeforeTheSessionResumes.
//   - Defect: the socket is left open after an expiry.
//     Repair: the client closes it.
//     Test: TestExpiryClosesTheSocketAndEndsTheSession.
//   - Defect: the granted session timeout cannot be asked for, nor when the server was last heard.
//     Repair: the socket notes both.
//     Test: zkconn.TestTimeoutIsTheNegotiatedOne, zkconn.TestPingsCountAsHeard.
//   - Defect: it does not tell when its pings were sent and answered.
//     Repair: the socket times them, for [Conn.Contact].
//     Test: zkconn.TestContactIsThatOfThePresentConnection.
//   - Defect: Close waits for a server that is silent or absent, and leaves goroutines behind.
//     Repair: [Client.Stop] picks the moment for it, closes the socket, and waits for them.
//     Test: zkconn.TestCloseDoesNotWaitForTheServer, zkconn.TestCloseRacesWithConnecting.
//
// Connecting:
//
//   - Defect: names are resolved once. One bad name fails them all, and TLS is left without
//     a name to verify.
//     Repair: the host list passes names through to the owner's dialer.
//     Test: zkconn.TestNameIsResolvedAtEachDial, zkconn.TestMutualTLS.
//   - Defect: each pass over the servers ends in a pause of exactly one second.
//     Repair: the host list hides the end of a pass, so the owner's dialer sets the pace.
//     Test: zkconn.TestDialsBackOffAtOurOwnPace.
//   - Defect: a server that accepts and then says nothing holds the driver for over six
//     session timeouts.
//     Repair: the socket ignores the driver's read deadlines, and keeps the dialer's.
//     Test: zkconn.TestSilentHandshakeGetsItsShareOfTheTimeout.
//   - Defect: no event says why a handshake failed, so a rebuilt ensemble, which hangs up on
//     the old session, is dialed for ever.
//     Repair: [Conn.Err] gives the cause, from which the owner can tell.
//     Test: zkconn.TestRebuiltEnsembleGetsANewSession, zkconn.TestAnotherKindOfServerIsNamed.
//   - Defect: there is no SASL, and on a new connection the driver at once sends its queue
//     and its pings, for which a server that demands a login hangs up.
//     Repair: the socket holds them back while [Hooks.Identify] runs.
//     Test: zkconn.TestNothingIsSentBeforeTheLogin.
//   - Defect: a write error while credentials are being sent again deadlocks the driver.
//     Repair: it is given none. They bypass it on every connection.
//     Test: zkconn.TestWriteErrorWhileResendingCredentials.
//   - Defect: every failed dial is written to the standard logger.
//     Repair: messages go to the owner.
//     Test: zkconn.TestOutageDoesNotFloodTheLog.
//
// Watches:
//
//   - Defect: the driver has no persistent watches and cannot remove a watch. Each repeated
//     watch on a path leaks a channel, and its event channel drops all but six events.
//     Repair: it sees no watch and no event. Their requests bypass it, and the client keeps
//     the table of what is armed.
//     Test: zkconn.TestTreeWatchesAreCounted, zkconn.TestUnwatchActsAsIfTheWatchHadFired.
//   - Defect: watches are restored from the newest zxid seen, so a busy or repeated reconnect
//     loses events for good. If the server refuses them, the driver carries on without.
//     Repair: [Conn.RestoreWatches] starts from the last reply that came while they were set,
//     and reports a refusal.
//     Test: zkconn.TestEventsSurviveASecondCutDuringTheRestore, zkconn.TestRefusedRestoreIsRepeated.
//   - Defect: the driver's record of the last zxid is a data race.
//     Repair: the socket blanks the zxid of each reply, and the client keeps the record.
//     Test: zkconn.TestReconnectsWithWatchesAndTrafficDoNotRace.
//
// Calls:
//
//   - Defect: no call takes a context, and data is encoded after a caller may have left.
//     Repair: calls run on a bounded number of goroutines, with a copy of their data.
//     Test: zkconn.TestAbandonedCallsAreBoundedAndKeepTheirData.
//   - Defect: a transaction that overflows the send buffer can crash the process.
//     Repair: [Conn.Commit] refuses it.
//     Test: TestOversizedMultiIsRefused, zkconn.TestOversizedMultiDoesNotCrash.
//   - Defect: a failed transaction does not say which operation was refused.
//     Repair: it is the first whose result has an error.
//     Test: zkconn.TestMultiNamesTheCulprit.
//   - Defect: replies are either unlimited, or one that is too large drops the connection.
//     Repair: the socket skips such a reply, and fails only its call.
//     Test: zkconn.TestOversizedReplyFailsOnlyItsCall.
//   - Defect: many of the server's codes come back only as text, and a stat comes with an error.
//     Repair: every error is turned back into its code, and comes with zero values.
//     Test: TestErrorsBecomeCodes, zkconn.TestLostReplyAndUntypedCode.
//   - Defect: there is no multi-read.
//     Repair: [Conn.Request] sends it past the driver, and the socket times silence, not packets.
//     Test: zkconn.TestBatchesDoNotCutIntoOtherRequests, zkconn.TestABatchMayTakeLongerThanTheSessionTimeout.
//
// # Watches across releases of ZooKeeper
//
// Watches belong to a connection, and the server tells it of a change once, however many of
// its watches cover the node. Tree watches came with 3.6. Until 3.9 they compete with
// one-time watches on the same path: watches.go says how that is made safe, and package
// zksuite states what the servers do.
//
// # Other versions of the driver
//
// Go builds a program with the newest version that any of its modules asks for, or with
// a replacement. The repairs assume things that the driver does not promise, and version.go
// lists them. They are checked, so that a harmless version works and any other fails with an
// [IncompatibleError] that names the two versions and the assumption.
//
// [Verify] runs any version but the tested one through a scripted session in memory, before
// it can reach a real server (TestSelfTestNamesTheBrokenAssumption). Besides, whatever the
// version, the socket and the dialer check what they can on every connection, and end the
// session at the first breach (TestABreachAtRunTimeEndsTheSession).
package zkdriver

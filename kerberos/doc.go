// Package kerberos logs in to a ZooKeeper that demands Kerberos, by the SASL
// mechanism GSSAPI. It needs no C library, and only programs that import it
// link its dependencies.
//
//	login, err := kerberos.FromKeytab("/etc/orders/orders.keytab", "orders@EXAMPLE.COM")
//	client, err := helix.NewClient("zk1.example.com:2181", helix.WithSASL(login))
//
// [FromCache] uses the tickets that kinit got instead.
//
// # Tickets
//
// The keytab or cache is read at every login, so it may be replaced while the
// program runs. A server's ticket is kept until it expires, and a login with it
// needs no KDC. Then a keytab gets a new one. A cache's ticket-granting ticket is
// renewed in memory for as long as the KDC allows, after which someone must run
// kinit. Neither file is ever written.
//
// # The server
//
// A server is zookeeper/HOST, where HOST is its name in the connect string, in
// lower case. If the KDC does not know that principal, the host's canonical name
// is tried, and then the names of its address. The realm is the one that
// krb5.conf maps the host to, or else the client's. [WithService] names another
// principal. A login succeeds only if the server proves that it has that
// principal's key.
//
// Kerberos protects the login, and not the requests that follow. For those, use TLS.
//
// # Limits
//
// KDCs are reached over TCP, keys must be AES, and a cache must be a file.
package kerberos

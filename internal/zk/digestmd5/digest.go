// Package digestmd5 is the SASL mechanism DIGEST-MD5 of RFC 2831, as ZooKeeper uses it: to
// authenticate only, with no security layer. The server's side is for the embedded server.
//
// A login is two exchanges. An empty token gets a challenge. The response to that proves
// that the client knows the password, and its reply proves that the server does.
package digestmd5

import (
	"crypto/md5"
	"crypto/subtle"
	"encoding/hex"
	"strings"
	"unicode"
)

// ZooKeeper has one name for every server, whatever its host.
const (
	serverName = "zk-sasl-md5"
	serviceURI = "zookeeper/" + serverName
)

// firstUse is the count of a nonce, which is never used twice.
const firstUse = "00000001"

// A proof is what both sides hash to show that they know the password.
type proof struct {
	user, realm, password string
	nonce, clientNonce    string
	uri                   string
}

func (p proof) ofClient() string { return p.digest("AUTHENTICATE") }

func (p proof) ofServer() string { return p.digest("") }

// digest is the response-value of the RFC's section 2.1.2.1.
func (p proof) digest(method string) string {
	secret := hash(narrow(p.user), narrow(p.realm), narrow(p.password))
	a1 := hash(string(secret), p.nonce, p.clientNonce)
	a2 := hash(method, p.uri)
	sum := hash(hex.EncodeToString(a1), p.nonce, firstUse, p.clientNonce, "auth", hex.EncodeToString(a2))
	return hex.EncodeToString(sum)
}

func hash(parts ...string) []byte {
	sum := md5.Sum([]byte(strings.Join(parts, ":")))
	return sum[:]
}

// narrow returns text in ISO 8859-1 if all of it fits, and else as it is. Java decides
// that for the user, the realm and the password each by itself.
func narrow(text string) string {
	var latin1 []byte
	for _, r := range text {
		if r > unicode.MaxLatin1 {
			return text
		}
		latin1 = append(latin1, byte(r))
	}
	return string(latin1)
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

package digestmd5

import "crypto/rand"

// A Challenge is the server's side of one login.
type Challenge struct{ nonce string }

// NewChallenge returns a challenge that has never been made before.
func NewChallenge() *Challenge { return &Challenge{nonce: rand.Text()} }

// Token returns the reply to the client's empty token.
func (c *Challenge) Token() []byte {
	return []byte("realm=" + quote(serverName) + ",nonce=" + quote(c.nonce) + ",charset=utf-8,algorithm=md5-sess")
}

// Verify checks the client's response against each user's password. If it holds,
// Verify returns the user and the reply.
func (c *Challenge) Verify(response []byte, passwords map[string]string) (user string, reply []byte, ok bool) {
	claim, err := parse(response)
	if err != nil {
		return "", nil, false
	}
	user = claim["username"]
	password, known := passwords[user]
	p := proof{
		user:        user,
		realm:       serverName,
		password:    password,
		nonce:       c.nonce,
		clientNonce: claim["cnonce"],
		uri:         serviceURI,
	}
	if !known || !equal(claim["response"], p.ofClient()) {
		return "", nil, false
	}
	return user, []byte("rspauth=" + p.ofServer()), true
}

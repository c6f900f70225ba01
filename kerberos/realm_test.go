package kerberos

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	home     = "HOME.TEST"
	zkHost   = "zk1.home.test"
	patience = 30 * time.Second
)

var (
	app      = principal{"app", home}
	zkServer = principal{"zookeeper/" + zkHost, home}
	homeTGS  = ticketGranter(home, home)
)

// keyOf returns a principal's key of one version.
func keyOf(p principal, version uint32) types.EncryptionKey {
	sum := sha256.Sum256(fmt.Append(nil, p, version))
	return types.EncryptionKey{KeyType: etypeID.AES256_CTS_HMAC_SHA1_96, KeyValue: sum[:]}
}

func keytabOf(p principal, versions ...uint32) *keytab.Keytab {
	var entries []keytabEntry
	for _, version := range versions {
		entries = append(entries, keytabEntry{owner: p, version: version, key: keyOf(p, version)})
	}
	return newKeytab(entries)
}

// A fakeKDC serves every realm, and demands preauthentication. The tests in
// interop/secured hold the client to a real one.
type fakeKDC struct {
	t      *testing.T
	dir    string
	addr   string
	config string

	mu sync.Mutex
	// versions has each principal's key.
	versions map[principal]uint32
	// referrals gives the realm to which a realm's KDC sends a request for a server.
	referrals map[principal]string
	lifetime  time.Duration
	// refusal, if set, is the answer to every request. A silent KDC has none.
	refusal  int32
	silent   bool
	requests int
}

func newKDC(t *testing.T) *fakeKDC {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	k := &fakeKDC{
		t: t, dir: t.TempDir(), addr: listener.Addr().String(), lifetime: time.Hour,
		versions: map[principal]uint32{app: 1, zkServer: 1, homeTGS: 1}, referrals: map[principal]string{},
	}
	k.configure("")
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() { k.serve(conn) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	return k
}

func (k *fakeKDC) write(name string, data []byte) string {
	path := filepath.Join(k.dir, name)
	require.NoError(k.t, os.WriteFile(path+".new", data, 0o600))
	require.NoError(k.t, os.Rename(path+".new", path))
	return path
}

// configure writes a krb5.conf that starts with the given lines.
func (k *fakeKDC) configure(first string) {
	text := first + "\n[libdefaults]\ndefault_realm = HOME.TEST\ndns_lookup_kdc = false\n[realms]\n"
	for _, realm := range []string{home, "MID.TEST", "FAR.TEST"} {
		text += fmt.Sprintf("%s = {\nkdc = %s\n}\n", realm, k.addr)
	}
	k.config = k.write("krb5.conf", []byte(text))
}

func (k *fakeKDC) writeKeytab(table *keytab.Keytab) string {
	data, err := table.Marshal()
	require.NoError(k.t, err)
	return k.write("keytab", data)
}

// change runs f between requests.
func (k *fakeKDC) change(f func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	f()
}

func (k *fakeKDC) requestCount() (count int) {
	k.change(func() { count = k.requests })
	return count
}

func (k *fakeKDC) serve(conn net.Conn) {
	defer conn.Close()
	var size uint32
	if binary.Read(conn, binary.BigEndian, &size) != nil {
		return
	}
	request := make([]byte, size)
	if _, err := io.ReadFull(conn, request); err != nil {
		return
	}
	reply, err := k.answer(request)
	assert.NoError(k.t, err)
	if reply != nil {
		_, _ = conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(reply))), reply...))
	}
	_, _ = io.Copy(io.Discard, conn)
}

func refuse(code int32) ([]byte, error) {
	reply := messages.NewKRBError(homeTGS.asServer(), home, code, "")
	return reply.Marshal()
}

func (k *fakeKDC) answer(request []byte) ([]byte, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.requests++
	var initial messages.ASReq
	switch {
	case k.silent:
		return nil, nil
	case k.refusal != 0:
		return refuse(k.refusal)
	case initial.Unmarshal(request) == nil:
		return k.answerInitial(initial)
	}
	var further messages.TGSReq
	if err := further.Unmarshal(request); err != nil {
		return nil, err
	}
	return k.answerFurther(further)
}

func (k *fakeKDC) answerInitial(request messages.ASReq) ([]byte, error) {
	client := principalOf(request.ReqBody.CName.NameString, request.ReqBody.Realm)
	if k.versions[client] == 0 {
		return refuse(errorcode.KDC_ERR_C_PRINCIPAL_UNKNOWN)
	}
	if len(request.PAData) == 0 {
		return refuse(errorcode.KDC_ERR_PREAUTH_REQUIRED)
	}
	var stamp types.EncryptedData
	if err := stamp.Unmarshal(request.PAData[0].PADataValue); err != nil {
		return nil, err
	}
	key := keyOf(client, k.versions[client])
	if _, err := crypto.DecryptEncPart(stamp, key, keyusage.AS_REQ_PA_ENC_TIMESTAMP); err != nil {
		return refuse(errorcode.KDC_ERR_PREAUTH_FAILED)
	}
	fields, err := reply(request.ReqBody, k.issue(client, homeTGS, k.lifetime), key, keyusage.AS_REP_ENCPART)
	if err != nil {
		return nil, err
	}
	fields.MsgType = msgtype.KRB_AS_REP
	return (&messages.ASRep{KDCRepFields: fields}).Marshal()
}

func (k *fakeKDC) answerFurther(request messages.TGSReq) ([]byte, error) {
	presented, err := k.open(request.PAData[0].PADataValue)
	if err != nil {
		return refuse(errorcode.KRB_AP_ERR_BADMATCH)
	}
	server := principalOf(request.ReqBody.SName.NameString, request.ReqBody.Realm)
	_, forRealm := server.grantsIn()
	mayRefer := forRealm || types.IsFlagSet(&request.ReqBody.KDCOptions, flags.Canonicalize)
	if next := k.referrals[server]; next != "" && mayRefer {
		server = ticketGranter(next, server.realm)
	}
	if k.versions[server] == 0 {
		return refuse(errorcode.KDC_ERR_S_PRINCIPAL_UNKNOWN)
	}
	tgt := presented.Ticket.DecryptedEncPart
	t := k.issue(principalOf(tgt.CName.NameString, tgt.CRealm), server, k.lifetime)
	fields, err := reply(request.ReqBody, t, tgt.Key, keyusage.TGS_REP_ENCPART_SESSION_KEY)
	if err != nil {
		return nil, err
	}
	fields.MsgType = msgtype.KRB_TGS_REP
	return (&messages.TGSRep{KDCRepFields: fields}).Marshal()
}

// open checks an AP-REQ with its server's present key.
func (k *fakeKDC) open(data []byte) (request messages.APReq, err error) {
	if err := request.Unmarshal(data); err != nil {
		return request, err
	}
	server := principalOf(request.Ticket.SName.NameString, request.Ticket.Realm)
	_, err = request.Verify(keytabOf(server, k.versions[server]), time.Minute, types.HostAddress{}, nil)
	return request, err
}

// issue makes a ticket that began an hour ago, and can be renewed for a day.
func (k *fakeKDC) issue(client, server principal, left time.Duration) ticket {
	now := time.Now().UTC().Truncate(time.Second)
	t := ticket{
		client: client, server: server,
		start: now.Add(-time.Hour), end: now.Add(left), renewUntil: now.Add(24 * time.Hour),
	}
	version := k.versions[server]
	var err error
	t.sealed, t.sessionKey, err = messages.NewTicket(client.asClient(), client.realm, server.asServer(), server.realm,
		types.NewKrbFlags(), keytabOf(server, version), aesTypes[0], int(version),
		t.start, t.start, t.end, t.renewUntil)
	assert.NoError(k.t, err)
	return t
}

func reply(body messages.KDCReqBody, t ticket, key types.EncryptionKey, usage uint32) (messages.KDCRepFields, error) {
	part := messages.EncKDCRepPart{
		Key: t.sessionKey, Nonce: body.Nonce, Flags: types.NewKrbFlags(), SRealm: t.server.realm,
		SName: t.server.asServer(), AuthTime: t.start, StartTime: t.start, EndTime: t.end, RenewTill: t.renewUntil,
	}
	data, err := part.Marshal()
	if err != nil {
		return messages.KDCRepFields{}, err
	}
	encrypted, err := crypto.GetEncryptedData(data, key, usage, 0)
	return messages.KDCRepFields{
		PVNO: 5, CRealm: t.client.realm, CName: t.client.asClient(), Ticket: t.sealed, EncPart: encrypted,
	}, err
}

// cacheOf returns a ticket cache as kinit writes it.
func (k *fakeKDC) cacheOf(tickets ...ticket) []byte {
	number := func(n int64) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }
	counted := func(b []byte) []byte { return append(number(int64(len(b))), b...) }
	name := func(p principal) []byte {
		parts := strings.Split(p.name, "/")
		data := slices.Concat(number(1), number(int64(len(parts))), counted([]byte(p.realm)))
		for _, part := range parts {
			data = append(data, counted([]byte(part))...)
		}
		return data
	}
	data := append([]byte{5, 4, 0, 0}, name(tickets[0].client)...)
	for _, t := range tickets {
		sealed, err := t.sealed.Marshal()
		require.NoError(k.t, err)
		data = slices.Concat(data, name(t.client), name(t.server),
			[]byte{0, byte(t.sessionKey.KeyType)}, counted(t.sessionKey.KeyValue),
			number(t.start.Unix()), number(0), number(t.end.Unix()), number(t.renewUntil.Unix()),
			make([]byte, 13), counted(sealed), number(0))
	}
	return data
}

package kerberos

import (
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// noSecurityLayer is the bit of RFC 4752 for requests that are neither signed nor
// encrypted. ZooKeeper has no other kind.
const noSecurityLayer = 1

// tokenPrefix starts the first token: the object identifier of Kerberos 5, and the mark of an AP-REQ.
var tokenPrefix = []byte{0x06, 0x09, 0x2a, 0x86, 0x48, 0x86, 0xf7, 0x12, 0x01, 0x02, 0x02, 0x01, 0x00}

// authenticate runs the two rounds of RFC 4752. The first presents the ticket, with a
// new key sealed inside. The server answers with an offer that it signs with that key,
// which proves that it could open the ticket just now. The second round accepts the offer.
func authenticate(t ticket, exchange func([]byte) ([]byte, error)) error {
	first, auth, err := initialToken(t)
	if err != nil {
		return err
	}
	offer, err := exchange(first)
	if err != nil {
		return err
	}
	if err := checkOffer(offer, auth.SubKey); err != nil {
		return err
	}
	last, err := acceptance(auth)
	if err != nil {
		return err
	}
	_, err = exchange(last)
	return err
}

// lastStamp is the time in this process's latest authenticator, in microseconds.
var lastStamp atomic.Int64

// uniqueTime is the present, but never the same twice. A server may take a second
// authenticator with the same client and time for a replay.
func uniqueTime() time.Time {
	for {
		last := lastStamp.Load()
		next := time.Now().UnixMicro()
		// A clock that was set far back is believed, or the stamps would stay skewed.
		if next <= last && last-next < time.Second.Microseconds() {
			next = last + 1
		}
		if lastStamp.CompareAndSwap(last, next) {
			return time.UnixMicro(next).UTC()
		}
	}
}

func newAuthenticator(client principal, checksum types.Checksum) (types.Authenticator, error) {
	auth, err := types.NewAuthenticator(client.realm, client.asClient())
	auth.CTime = uniqueTime()
	auth.Cusec = auth.CTime.Nanosecond() / 1000
	auth.Cksum = checksum
	return auth, err
}

// present returns an AP-REQ: the ticket, and the proof that its client has the session key.
func present(t ticket, auth types.Authenticator) ([]byte, error) {
	request, err := messages.NewAPReq(t.sealed, t.sessionKey, auth)
	if err != nil {
		return nil, err
	}
	return request.Marshal()
}

func initialToken(t ticket) (token []byte, auth types.Authenticator, err error) {
	defer catch(&err)
	// RFC 4121 puts the length of the channel bindings, empty bindings and the flags in the checksum.
	const bindingsSize = 16
	fields := binary.LittleEndian.AppendUint32(nil, bindingsSize)
	fields = append(fields, make([]byte, bindingsSize)...)
	fields = binary.LittleEndian.AppendUint32(fields, gssapi.ContextFlagInteg)
	auth, err = newAuthenticator(t.client, types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: fields})
	if err != nil {
		return nil, auth, err
	}
	if err := auth.GenerateSeqNumberAndSubKey(t.sessionKey.KeyType, len(t.sessionKey.KeyValue)); err != nil {
		return nil, auth, err
	}
	request, err := present(t, auth)
	if err != nil {
		return nil, auth, err
	}
	body := slices.Concat(tokenPrefix, request)
	token, err = asn1.Marshal(asn1.RawValue{Class: asn1.ClassApplication, IsCompound: true, Bytes: body})
	return token, auth, err
}

// checkOffer verifies the server's signature, and that it lets requests go unwrapped.
func checkOffer(token []byte, key types.EncryptionKey) error {
	var offer gssapi.WrapToken
	if err := offer.Unmarshal(token, true); err != nil {
		return fmt.Errorf("the server did not prove its identity: its reply is no GSSAPI token: %w", err)
	}
	// The library's error is left out, since it shows the right signature.
	if signed, _ := offer.Verify(key, keyusage.GSSAPI_ACCEPTOR_SEAL); !signed {
		return errors.New("the server did not prove its identity: its reply has a wrong signature")
	}
	if len(offer.Payload) != 4 || offer.Payload[0]&noSecurityLayer == 0 {
		return errors.New("the server demands that SASL sign or encrypt requests, which is not supported")
	}
	return nil
}

// acceptance chooses no security layer, no buffer and no other identity to act as.
func acceptance(auth types.Authenticator) ([]byte, error) {
	cipher, err := crypto.GetEtype(auth.SubKey.KeyType)
	if err != nil {
		return nil, err
	}
	token := gssapi.WrapToken{
		EC:        uint16(cipher.GetHMACBitLength() / 8),
		SndSeqNum: uint64(auth.SeqNumber),
		Payload:   []byte{noSecurityLayer, 0, 0, 0},
	}
	if err := token.SetCheckSum(auth.SubKey, keyusage.GSSAPI_INITIATOR_SEAL); err != nil {
		return nil, err
	}
	return token.Marshal()
}

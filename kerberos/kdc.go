package kerberos

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	krbconfig "github.com/jcmturner/gokrb5/v8/config"
	krbcredentials "github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/patype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// maxRealms bounds the path of trust from the client's realm to the server's.
const maxRealms = 10

// requestSettings are what the library builds requests and checks replies by.
func requestSettings() *krbconfig.Config {
	settings := krbconfig.New()
	settings.LibDefaults.DefaultTGSEnctypeIDs = aesTypes
	// How much skew is too much is for the KDC to say. The nonce shows that a reply is fresh.
	settings.LibDefaults.Clockskew = math.MaxInt64
	return settings
}

// issued returns the ticket in a reply that has been decrypted and verified.
func issued(client principal, reply messages.KDCRepFields) ticket {
	part := reply.DecryptedEncPart
	return ticket{
		client:     client,
		server:     principalOf(part.SName.NameString, part.SRealm),
		sealed:     reply.Ticket,
		sessionKey: part.Key,
		start:      later(part.AuthTime, part.StartTime),
		end:        part.EndTime,
		renewUntil: part.RenewTill,
	}
}

// initialTicket gets a ticket-granting ticket with a keytab's newest keys. While a
// new key has not reached the KDC it takes the version before. It tries no older
// ones, since each wrong key counts toward locking the account.
func (k *kdcs) initialTicket(ctx context.Context, conf config, creds credentials) (ticket, error) {
	if err := k.wrong.check(creds.keys, time.Now()); err != nil {
		return ticket{}, err
	}
	t, err := k.logIn(ctx, conf, creds.client, creds.keys[0])
	if errors.Is(err, errWrongKey) && len(creds.keys) > 1 {
		t, err = k.logIn(ctx, conf, creds.client, creds.keys[1])
	}
	if errors.Is(err, errWrongKey) {
		k.wrong = k.wrong.after(creds.keys, time.Now())
		return ticket{}, k.wrong.err()
	}
	if err == nil {
		k.wrong = wrongKeys{}
	}
	return t, err
}

// logIn runs the AS exchange of RFC 4120, with keys of one version.
func (k *kdcs) logIn(ctx context.Context, conf config, client principal, keys []types.EncryptionKey) (ticket, error) {
	settings := requestSettings()
	settings.LibDefaults.DefaultTktEnctypeIDs = offeredTypes(keys)
	request, err := messages.NewASReqForTGT(client.realm, settings, client.asClient())
	if err != nil {
		return ticket{}, err
	}
	send := func() ([]byte, error) {
		data, err := request.Marshal()
		if err != nil {
			return nil, err
		}
		return k.send(ctx, conf, client.realm, data)
	}
	data, err := send()
	if r, ok := errors.AsType[refusal](err); ok && r.reply.ErrorCode == errorcode.KDC_ERR_PREAUTH_REQUIRED {
		request.PAData, err = encryptedTimestamp(preauthenticationKey(keys, r.reply.EData))
		if err != nil {
			return ticket{}, err
		}
		data, err = send()
	}
	if refusedWith(err, errorcode.KDC_ERR_PREAUTH_FAILED) || refusedWith(err, errorcode.KRB_AP_ERR_BAD_INTEGRITY) {
		return ticket{}, errWrongKey
	}
	if err != nil {
		return ticket{}, err
	}

	var reply messages.ASRep
	if err := reply.Unmarshal(data); err != nil {
		return ticket{}, fmt.Errorf("read the KDC's reply: %w", err)
	}
	secret := krbcredentials.New(client.name, client.realm).WithKeytab(keytabFor(reply, keys))
	if _, err := reply.DecryptEncPart(secret); err != nil {
		return ticket{}, errWrongKey
	}
	if ok, err := reply.Verify(settings, secret, request); !ok {
		return ticket{}, fmt.Errorf("check the KDC's reply: %w", err)
	}
	return issued(client, reply.KDCRepFields), nil
}

// offeredTypes puts the types of keys first, since the KDC encrypts its reply with the first that
// the client has there. The others follow, since the session key must be of a type that the KDC has too.
func offeredTypes(keys []types.EncryptionKey) []int32 {
	var own, others []int32
	for _, keyType := range aesTypes {
		if _, found := keyOfType(keys, keyType); found {
			own = append(own, keyType)
		} else {
			others = append(others, keyType)
		}
	}
	return slices.Concat(own, others)
}

func keyOfType(keys []types.EncryptionKey, keyType int32) (types.EncryptionKey, bool) {
	for _, key := range keys {
		if key.KeyType == keyType {
			return key, true
		}
	}
	return types.EncryptionKey{}, false
}

// preauthenticationKey returns the key of the first type that the KDC's hints name.
// Hints are optional, so without one that can be read and used, any key is tried.
func preauthenticationKey(keys []types.EncryptionKey, hints []byte) types.EncryptionKey {
	var methods types.PADataSequence
	_ = methods.Unmarshal(hints)
	for _, method := range methods {
		entries, _ := method.GetETypeInfo2()
		for _, entry := range entries {
			if key, found := keyOfType(keys, entry.EType); found {
				return key
			}
		}
	}
	return keys[0]
}

func encryptedTimestamp(key types.EncryptionKey) (types.PADataSequence, error) {
	stamp, err := types.GetPAEncTSEncAsnMarshalled()
	if err != nil {
		return nil, err
	}
	encrypted, err := crypto.GetEncryptedData(stamp, key, keyusage.AS_REQ_PA_ENC_TIMESTAMP, 0)
	if err != nil {
		return nil, err
	}
	value, err := encrypted.Marshal()
	return types.PADataSequence{{PADataType: patype.PA_ENC_TIMESTAMP, PADataValue: value}}, err
}

// serviceTicket gets a ticket for server. In place of what it is asked for, a KDC
// may issue a ticket-granting ticket of a realm that is closer, which is then asked.
func (k *kdcs) serviceTicket(ctx context.Context, conf config, tgt ticket, server principal) (ticket, error) {
	for range maxRealms {
		realm, _ := tgt.server.grantsIn()
		wanted := server
		if realm != server.realm {
			wanted = ticketGranter(server.realm, realm)
		}
		t, err := k.grant(ctx, conf, tgt, wanted, false)
		if wanted != server && refusedWith(err, errorcode.KDC_ERR_S_PRINCIPAL_UNKNOWN) {
			return ticket{}, fmt.Errorf("realm %s has no path of trust to realm %s", realm, server.realm)
		}
		if err != nil {
			return ticket{}, err
		}
		next, referred := t.server.grantsIn()
		if !referred && !isAES(t.sessionKey) {
			return ticket{}, errors.New("the KDC issued a session key that is not AES")
		}
		if !referred {
			return t, nil
		}
		if wanted == server {
			server.realm = next
		}
		tgt = t
	}
	return ticket{}, fmt.Errorf("the KDCs referred the request through more than %d realms", maxRealms)
}

func (k *kdcs) renew(ctx context.Context, conf config, tgt ticket) (ticket, error) {
	return k.grant(ctx, conf, tgt, tgt.server, true)
}

// grant runs the TGS exchange of RFC 4120, with the KDC of the server's realm.
func (k *kdcs) grant(ctx context.Context, conf config, tgt ticket, server principal, renewal bool) (ticket, error) {
	settings := requestSettings()
	request, err := messages.NewTGSReq(
		tgt.client.asClient(), server.realm, settings, tgt.sealed, tgt.sessionKey, server.asServer(), renewal)
	if err != nil {
		return ticket{}, err
	}
	if !renewal {
		types.SetFlag(&request.ReqBody.KDCOptions, flags.Canonicalize) // It allows referrals.
	}
	request.PAData, err = signRequest(request.ReqBody, tgt)
	if err != nil {
		return ticket{}, err
	}
	data, err := request.Marshal()
	if err != nil {
		return ticket{}, err
	}
	data, err = k.send(ctx, conf, server.realm, data)
	if err != nil {
		return ticket{}, err
	}

	var reply messages.TGSRep
	if err := reply.Unmarshal(data); err != nil {
		return ticket{}, fmt.Errorf("read the KDC's reply: %w", err)
	}
	if err := reply.DecryptEncPart(tgt.sessionKey); err != nil {
		return ticket{}, fmt.Errorf("decrypt the KDC's reply: %w", err)
	}
	if ok, err := reply.Verify(settings, request); !ok {
		return ticket{}, fmt.Errorf("check the KDC's reply: %w", err)
	}
	return issued(tgt.client, reply.KDCRepFields), nil
}

// signRequest replaces the library's proof, which takes the ticket's issuer for the
// client's realm, and so fails from the third realm of a path on.
func signRequest(body messages.KDCReqBody, tgt ticket) (types.PADataSequence, error) {
	data, err := body.Marshal()
	if err != nil {
		return nil, err
	}
	cipher, err := crypto.GetEtype(tgt.sessionKey.KeyType)
	if err != nil {
		return nil, err
	}
	const usage = keyusage.TGS_REQ_PA_TGS_REQ_AP_REQ_AUTHENTICATOR_CHKSUM
	sum, err := cipher.GetChecksumHash(tgt.sessionKey.KeyValue, data, usage)
	if err != nil {
		return nil, err
	}
	auth, err := newAuthenticator(tgt.client, types.Checksum{CksumType: cipher.GetHashID(), Checksum: sum})
	if err != nil {
		return nil, err
	}
	value, err := present(tgt, auth)
	return types.PADataSequence{{PADataType: patype.PA_TGS_REQ, PADataValue: value}}, err
}

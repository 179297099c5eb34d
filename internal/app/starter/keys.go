package starter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/toolloop/toolloop/internal/app/config"
	"github.com/toolloop/toolloop/internal/text"
)

// openKey returns what signs for a person: the key in a file or, with no file, one in the ssh-agent.
func openKey(ctx context.Context, c console, file, name string) (ssh.Signer, error) {
	if file == "" {
		return agentKey(ctx, func(keys []*agent.Key) (ssh.PublicKey, error) { return keyOf(name, keys) })
	}
	content, err := readArgument("@" + file)
	if err != nil {
		return nil, err
	}
	inAgent := func(public ssh.PublicKey) (ssh.Signer, error) {
		return agentKey(ctx, func([]*agent.Key) (ssh.PublicKey, error) { return public, nil })
	}
	if public, _, _, _, err := ssh.ParseAuthorizedKey([]byte(content)); err == nil {
		return inAgent(public)
	}
	signer, err := ssh.ParsePrivateKey([]byte(content))
	locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
	switch {
	case err == nil:
		return signer, nil
	case !isLocked:
		return nil, fmt.Errorf("%s is not an SSH key that can sign by itself (%w); for a hardware key, load it with ssh-add and give its .pub file", file, err)
	case locked.PublicKey != nil:
		if signer, err := inAgent(locked.PublicKey); err == nil {
			return signer, nil
		}
	}
	return unlock(ctx, c, file, []byte(content))
}

func unlock(ctx context.Context, c console, file string, key []byte) (signer ssh.Signer, err error) {
	if !canAsk() {
		return nil, fmt.Errorf("%s has a passphrase, and there is no terminal to ask for it at; load the key with ssh-add", file)
	}
	var passphrase string
	err = c.lend(func() (err error) {
		passphrase, err = askSecret(ctx, "Passphrase for "+text.Visible(filepath.Base(file))+": ")
		return err
	})
	if err == nil {
		signer, err = ssh.ParsePrivateKeyWithPassphrase(key, []byte(passphrase))
	}
	if err != nil {
		return nil, fmt.Errorf("unlocking %s: %w", file, err)
	}
	return signer, nil
}

// agentKey returns one of the ssh-agent's keys, which signs until ctx ends.
func agentKey(ctx context.Context, choose func([]*agent.Key) (ssh.PublicKey, error)) (_ ssh.Signer, err error) {
	socket := config.SSHAgent()
	if socket == "" {
		return nil, errors.New("the grant must be signed, and no ssh-agent is running: give a private key with --key FILE")
	}
	connection, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, fmt.Errorf("reaching the ssh-agent: %w; or give a private key with --key FILE", err)
	}
	context.AfterFunc(ctx, func() { connection.Close() })
	defer func() {
		if err != nil {
			connection.Close()
		}
	}()

	keyring := agent.NewClient(connection)
	keys, listErr := keyring.List()
	signers, err := keyring.Signers()
	if err := errors.Join(listErr, err); err != nil {
		return nil, fmt.Errorf("listing the ssh-agent's keys: %w", err)
	}
	chosen, err := choose(keys)
	if err != nil {
		return nil, err
	}
	for _, signer := range signers {
		if bytes.Equal(signer.PublicKey().Marshal(), chosen.Marshal()) {
			return signer, nil
		}
	}
	return nil, fmt.Errorf("the ssh-agent does not hold the key %s; load it with ssh-add, or give --key the private key", ssh.FingerprintSHA256(chosen))
}

// keyOf picks the only key, or the only one whose comment is the person's name.
// Trying each in turn would put refusals on record, and ask for a touch of every hardware key.
func keyOf(name string, keys []*agent.Key) (ssh.PublicKey, error) {
	named := slices.DeleteFunc(slices.Clone(keys), func(key *agent.Key) bool { return key.Comment != name })
	switch {
	case len(keys) == 0:
		return nil, errors.New("the grant must be signed, and the ssh-agent holds no key: load one with ssh-add, or give --key FILE")
	case len(keys) == 1:
		return keys[0], nil
	case len(named) == 1:
		return named[0], nil
	}
	var list []string
	for _, key := range keys {
		list = append(list, ssh.FingerprintSHA256(key)+" "+key.Comment)
	}
	return nil, fmt.Errorf("the ssh-agent holds %d keys (%s); choose one with --key FILE.pub", len(keys), strings.Join(list, ", "))
}

package servicestate

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/pantheon/pantheon/internal/text/suggest"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

const peersFile = "peers.json"

// Peer is another Pantheon's service, without the credential for it.
type Peer struct {
	Name        string `json:"name"`
	URL         string `json:"url"`
	Description string `json:"description,omitempty"`
	Root        string `json:"root,omitempty"` // the project to ask for, among the peer's roots
}

// TrustedPeer is a Peer and what it takes to reach it. Never print one.
type TrustedPeer struct {
	Peer
	Token string `json:"token"`
	// Authority, when set, holds the only certificates that the peer's may come from, as PEM.
	Authority string `json:"ca_cert,omitempty"`
}

// Peers is the content of the peers file.
type Peers struct {
	versioned
	All []TrustedPeer `json:"peers"`
}

// Peers reads the present state.
func (f Folder) Peers() (Peers, error) {
	peers := Peers{All: []TrustedPeer{}}
	err := f.read(peersFile, &peers)
	peers.Version = formatVersion
	return peers, err
}

// EditPeers applies a change, which holds from the next `serve peer`.
func (f Folder) EditPeers(dryRun bool, change func(*Peers) error) error {
	return edit(f, peersFile, dryRun, f.Peers, change)
}

// Peer returns one peer.
func (f Folder) Peer(name string) (TrustedPeer, error) {
	peers, err := f.Peers()
	if err != nil {
		return TrustedPeer{}, err
	}
	return peers.named(name)
}

func (p Peers) named(name string) (TrustedPeer, error) {
	at, hint := suggest.Find(p.All, name, func(peer TrustedPeer) string { return peer.Name })
	if at < 0 {
		return TrustedPeer{}, fmt.Errorf("no peer is named %.80q%s", name, cmp.Or(hint, "; add one with `pantheon service peer add NAME --url URL`"))
	}
	return p.All[at], nil
}

// Add keeps a new peer. A URL without a path gets /mcp.
func (p *Peers) Add(peer *TrustedPeer) error {
	if err := errors.Join(checkName("peer", peer.Name), peer.Check()); err != nil {
		return err
	}
	if _, unknown := p.named(peer.Name); unknown == nil {
		return fmt.Errorf("there is a peer named %s; first run `pantheon service peer remove %[1]s`", peer.Name)
	}
	if target, _ := url.Parse(peer.URL); strings.Trim(target.Path, "/") == "" {
		peer.URL = target.JoinPath("mcp").String()
	}
	p.All = append(p.All, *peer)
	return nil
}

// Remove forgets a peer and its token.
func (p *Peers) Remove(name string) error {
	_, err := p.named(name)
	p.All = slices.DeleteFunc(p.All, func(peer TrustedPeer) bool { return peer.Name == name })
	return err
}

// Check refuses a peer whose token would cross a network in the clear.
func (p TrustedPeer) Check() error {
	target, err := url.Parse(p.URL)
	switch {
	case err != nil || target.Hostname() == "" || target.Scheme != "https" && target.Scheme != "http":
		return errors.New("a peer's URL must look like https://pantheon.example.com:8099/mcp/memory")
	case target.User != nil || target.RawQuery != "" || target.Fragment != "":
		return errors.New("a peer's URL is shown in listings, so it may have no password, query or fragment")
	case target.Scheme == "http" && !IsLoopback(target.Hostname()):
		return fmt.Errorf("%s is not on this machine, so its URL must start with https://", target.Host)
	case !IsBearer(p.Token):
		return errors.New("the token must be one word, as `pantheon service token create` printed it on the peer")
	}
	return nil
}

// ReadCertificates returns the certificates in a PEM file, and no key that lies beside them.
func ReadCertificates(path string) (string, error) {
	text, err := textfile.Read(path, maxFileBytes)
	if err != nil {
		return "", err
	}
	var certificates []byte
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if _, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, pem.EncodeToMemory(block)...)
		}
	}
	if certificates == nil {
		return "", fmt.Errorf("%s holds no PEM certificate; give the peer's own, or its authority's", path)
	}
	return string(certificates), nil
}

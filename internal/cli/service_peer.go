package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v3"
	"golang.org/x/term"

	"github.com/pantheon/pantheon/install"
	"github.com/pantheon/pantheon/internal/launch"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/text/textfile"
	"github.com/pantheon/pantheon/servers/service"
	"github.com/pantheon/pantheon/servers/service/peer"
)

const peerTokenVariable = "PANTHEON_PEER_TOKEN"

func (a *app) peerCommand() *cli.Command {
	const example = "pantheon service peer add office --url https://pantheon.example.com/mcp/memory <token.txt"
	return &cli.Command{
		Name: "peer", Usage: "keep the addresses and tokens of other Pantheons",
		Description: examples(example, "pantheon service peer list"),
		Commands: []*cli.Command{{
			Name: "add", Usage: "keep a peer; its token comes from stdin or $" + peerTokenVariable, ArgsUsage: "NAME",
			Description: examples(example, "pantheon service peer add lab --url https://lab:8099 --ca-cert lab.pem --token-env LAB_TOKEN"),
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "url", Usage: "the `URL` of its /mcp, or of one server such as /mcp/memory"},
				&cli.StringFlag{Name: "description", Usage: "a `TEXT` that says what it is"},
				&cli.StringFlag{Name: "token-env", Usage: "read the token from the variable `NAME`"},
				&cli.StringFlag{Name: "ca-cert", TakesFile: true, Usage: "trust only the certificates in `FILE` for it"},
				&cli.StringFlag{Name: "root", Usage: "work in its root `NAME`, when the token has several"},
				dryRunFlag(),
			},
			Action: a.inState(a.addPeer),
		}, {
			Name: "list", Usage: "show the peers, without their tokens", Description: examples("pantheon service peer list"),
			Action: a.inState(a.listPeers),
		}, {
			Name: "remove", Usage: "forget a peer and its token", ArgsUsage: "NAME", Description: examples("pantheon service peer remove office"),
			Flags:  []cli.Flag{dryRunFlag()},
			Action: a.inState(a.removePeer),
		}},
	}
}

func (a *app) addPeer(_ context.Context, cmd *cli.Command, state servicestate.Folder) (err error) {
	if cmd.String("url") == "" {
		return wrongUsage(cmd, "give --url URL")
	}
	added := servicestate.TrustedPeer{Peer: servicestate.Peer{Name: cmd.Args().First(), URL: cmd.String("url"), Description: cmd.String("description"), Root: cmd.String("root")}}
	if added.Token, err = a.peerToken(cmd); err != nil {
		return err
	}
	if file := cmd.String("ca-cert"); file != "" {
		if added.Authority, err = servicestate.ReadCertificates(a.env.Abs(file)); err != nil {
			return err
		}
	}
	if err := state.EditPeers(cmd.Bool("dry-run"), func(peers *servicestate.Peers) error { return peers.Add(&added) }); err != nil {
		return err
	}
	return a.reportChange(cmd, added.Peer, fmt.Sprintf("Added the peer %s at %s.", added.Name, added.URL),
		fmt.Sprintf("Give agents its tools with `pantheon mcp add %s --peer %[1]s --agent NAME`.", added.Name))
}

// peerToken takes none from the command line, where other users could read it.
func (a *app) peerToken(cmd *cli.Command) (string, error) {
	token := a.env.Get(peerTokenVariable)
	if name := cmd.String("token-env"); name != "" {
		if token = a.env.Get(name); token == "" {
			return "", wrongUsage(cmd, "the variable that --token-env names is not set")
		}
	}
	if file, ok := a.In.(*os.File); token == "" && (!ok || !term.IsTerminal(int(file.Fd()))) {
		piped, err := textfile.ReadAll(a.In, "the token", 8<<10)
		if err != nil {
			return "", err
		}
		token = string(textfile.Decode(piped))
	}
	if token = strings.TrimSpace(token); token == "" {
		return "", wrongUsage(cmd, "pipe the peer's token to stdin, or put it in $%s", peerTokenVariable)
	}
	return token, nil
}

func (a *app) listPeers(_ context.Context, _ *cli.Command, state servicestate.Folder) error {
	peers, err := state.Peers()
	if err != nil {
		return err
	}
	listed, rows := []servicestate.Peer{}, [][]string{{"PEER", "URL", "DESCRIPTION"}}
	for _, one := range peers.All {
		listed, rows = append(listed, one.Peer), append(rows, []string{one.Name, one.URL, one.Description})
	}
	return a.printListing("peers", listed, rows, "No peers. Add one with `pantheon service peer add NAME --url URL`.", "")
}

func (a *app) removePeer(_ context.Context, cmd *cli.Command, state servicestate.Folder) error {
	args := cmd.Args().Slice()
	if err := state.EditPeers(cmd.Bool("dry-run"), func(peers *servicestate.Peers) error { return peers.Remove(args[0]) }); err != nil {
		return err
	}
	return a.reportChange(cmd, map[string]string{"removed": args[0]}, "Removed the peer "+args[0]+".", "Remove a host's entry for it with `pantheon mcp remove NAME`.")
}

// peerEntry is the command of a host's entry for a peer: a name, and no address or token.
func peerEntry(plan *install.Plan, name string) ([]string, error) {
	state, err := servicestate.In(plan.Scope.Env)
	if err == nil {
		_, err = state.Peer(name)
	}
	if err != nil {
		return nil, err
	}
	program, err := plan.Program(os.Args[0])
	return launch.New(program, "peer", name).Words(), err
}

// servePeer is `serve peer NAME`.
func (a *app) servePeer(ctx context.Context, cmd *cli.Command, state servicestate.Folder) error {
	if cmd.Args().Len() != 2 {
		return wrongUsage(cmd, "name one peer: pantheon serve peer NAME")
	}
	for _, flag := range cmd.Flags {
		if name := flag.Names()[0]; cmd.IsSet(name) {
			return wrongUsage(cmd, "--%s does not apply to a peer, whose token decides what it offers", name)
		}
	}
	target, err := state.Peer(cmd.Args().Get(1))
	if err != nil {
		return err
	}
	bridge := peer.Bridge{In: a.In, Out: a.Out, Peer: target, Files: func() (tool.Files, error) { return service.OwnFiles(a.env) }}
	return bridge.Serve(ctx)
}

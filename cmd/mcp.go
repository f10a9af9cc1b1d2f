package cmd

import (
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"kaiwu/api/mcp"
)

func mcpCommand() *cobra.Command {
	return verb("mcp", "Let any agent propose Quests and read results, by MCP on standard input and output", func(s *session, _ []string) error {
		if s.note.Attended() {
			s.hint("This waits for an MCP client. Give `kaiwu mcp` to your agent as a stdio server; Ctrl-D ends it.")
		}
		return mcp.NewServer(s.served.Transport, s.served.Token, Version).Run(s.ctx, &sdk.StdioTransport{})
	})
}

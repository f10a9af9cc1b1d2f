package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"kaiwu/bridge/harness"
	"kaiwu/bridge/protocol"
)

// lastAnswer is how long the end of the output is kept from the SDK.
const lastAnswer = 2 * time.Second

// converse holds one session of one turn. KAIWU offers the agent no files and
// no terminal: those would be served outside the sandbox.
func converse(ctx context.Context, process harness.Process, task harness.Task) (outcome harness.Outcome, err error) {
	record := &transcript{emit: process.Emit, calls: map[string]*toolCall{}}
	defer func() { outcome.Answer = record.close() }()
	updates := readUpdates(process, record)
	defer updates.Close()
	connection := sdk.NewConnection(func(_ context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
		if method != sdk.ClientMethodSessionRequestPermission {
			return nil, sdk.NewMethodNotFound(method)
		}
		return answerPermission(gjson.ParseBytes(params), task.Write, record), nil
	}, process.Stdin, updates)
	connection.SetLogger(slog.New(slog.DiscardHandler))

	agent, err := sdk.SendRequest[sdk.InitializeResponse](connection, ctx, sdk.AgentMethodInitialize, sdk.InitializeRequest{ProtocolVersion: sdk.ProtocolVersionNumber})
	if err != nil {
		return outcome, explain("did not start", err)
	}
	if agent.ProtocolVersion != sdk.ProtocolVersionNumber {
		return outcome, fmt.Errorf("the agent speaks ACP version %d, and KAIWU version %d", agent.ProtocolVersion, sdk.ProtocolVersionNumber)
	}
	if agent.AgentInfo != nil {
		outcome.Version = agent.AgentInfo.Version
	}
	open := func() (sdk.NewSessionResponse, error) {
		request := sdk.NewSessionRequest{Cwd: task.Dir, McpServers: []sdk.McpServer{}}
		return sdk.SendRequest[sdk.NewSessionResponse](connection, ctx, sdk.AgentMethodSessionNew, request)
	}
	session, err := open()
	if err != nil {
		// On a busy machine, opencode's call to its own server can fail here.
		session, err = open()
	}
	if err != nil {
		return outcome, explain("opened no session", err)
	}
	outcome.SessionID = string(session.SessionId)
	turn, err := sdk.SendRequest[sdk.PromptResponse](connection, ctx, sdk.AgentMethodSessionPrompt, sdk.PromptRequest{
		SessionId: session.SessionId, Prompt: []sdk.ContentBlock{sdk.TextBlock(task.Prompt)},
	})
	if err != nil {
		return outcome, explain("did not finish its turn", err)
	}
	if outcome.Completed = turn.StopReason == sdk.StopReasonEndTurn; !outcome.Completed {
		return outcome, fmt.Errorf("the agent stopped early: %s", turn.StopReason)
	}
	return outcome, nil
}

// readUpdates records the session's updates as they are read, and passes on
// the other messages. The SDK would queue them, and hang up on a long burst.
func readUpdates(process harness.Process, record *transcript) io.ReadCloser {
	others, pass := io.Pipe()
	go func() {
		// The SDK may drop an answer that comes together with the end of the output.
		defer func() { time.AfterFunc(lastAnswer, func() { _ = pass.Close() }) }()
		for line := range process.Lines(process.Stdout) {
			if gjson.GetBytes(line, "method").Str == sdk.ClientMethodSessionUpdate {
				record.update(gjson.GetBytes(line, "params.update"))
			} else if _, err := pass.Write(append(line, '\n')); err != nil {
				return
			}
		}
	}()
	return others
}

func explain(what string, err error) error {
	// The SDK words this as if the agent had answered with an internal error.
	if strings.Contains(err.Error(), "peer disconnected") {
		return fmt.Errorf("the agent %s: its output ended with no ACP answer", what)
	}
	if refusal, is := errors.AsType[*sdk.RequestError](err); is {
		if refusal.Data == nil {
			return fmt.Errorf("the agent %s: %s", what, refusal.Message)
		}
		return fmt.Errorf("the agent %s: %s %s", what, refusal.Message, harness.JSON(refusal.Data))
	}
	return fmt.Errorf("the agent %s: %w", what, err)
}

// answerPermission allows what the approved mode allows, for the one call where
// that is offered. Commands are allowed in both modes: the sandbox bounds them.
func answerPermission(request gjson.Result, write bool, record *transcript) sdk.RequestPermissionResponse {
	call := record.noteCall(request.Get("toolCall"))
	var wanted []string
	switch {
	case write && call.kind != "switch_mode":
		wanted = []string{"allow_once", "allow_always"}
	case !slices.Contains([]string{"edit", "delete", "move", "switch_mode"}, call.kind):
		// An agent may take "always" to cover its edits too.
		wanted = []string{"allow_once"}
	default:
		record.add(protocol.Entry{Kind: protocol.EntryNotice, Text: "KAIWU refused what the approved mode does not allow: " + call.title})
	}
	for _, kind := range append(wanted, "reject_once", "reject_always") {
		for _, option := range request.Get("options").Array() {
			if option.Get("kind").Str == kind {
				return sdk.RequestPermissionResponse{Outcome: sdk.NewRequestPermissionOutcomeSelected(sdk.PermissionOptionId(option.Get("optionId").Str))}
			}
		}
	}
	return sdk.RequestPermissionResponse{Outcome: sdk.NewRequestPermissionOutcomeCancelled()}
}

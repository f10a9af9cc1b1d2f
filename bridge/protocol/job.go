package protocol

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Job is work on the host that the control plane may not do itself. It runs,
// with no key, as `kaiwu bridge NAME`: In as JSON on standard input, and on
// standard output lines of progress, then one with Out or a Problem.
type Job[In, Out any] struct{ Name string }

// Problem is a refusal that a person can act on.
type Problem struct {
	Code    string   `json:"code"`
	Message string   `json:"message"`
	Remedy  string   `json:"remedy,omitempty"`
	Files   []string `json:"files,omitempty"`
}

func (p *Problem) Error() string { return p.Message }

// The codes of Problem that callers tell apart.
const (
	ProblemConflict = "merge_conflict"
	ProblemOverlap  = "uncommitted_overlap"
	ProblemFailed   = "failed"
	// ProblemUnfinished is the one Problem of Deliver that is no refusal: the
	// job must be run again.
	ProblemUnfinished = "delivery_unfinished"
)

// Progress is one step of a long job.
type Progress struct {
	Message string `json:"message"`
	Done    int    `json:"done,omitzero"`
	Total   int    `json:"total,omitzero"`
}

type jobLine[Out any] struct {
	Progress *Progress `json:"progress,omitzero"`
	Result   *Out      `json:"result,omitzero"`
	Problem  *Problem  `json:"problem,omitzero"`
}

// Handler is the bridge's side of a Job.
type Handler struct {
	Name  string
	Serve func(ctx context.Context, in io.Reader, out io.Writer) error
}

// Handle makes work the bridge's side of the job.
func (j Job[In, Out]) Handle(work func(context.Context, In, func(Progress)) (Out, error)) Handler {
	return Handler{j.Name, func(ctx context.Context, in io.Reader, out io.Writer) error {
		var request In
		if err := json.UnmarshalRead(in, &request); err != nil {
			return fmt.Errorf("read the request: %w", err)
		}
		var turn sync.Mutex
		encoder := jsontext.NewEncoder(out, jsontext.AllowInvalidUTF8(true))
		send := func(line jobLine[Out]) error {
			turn.Lock()
			defer turn.Unlock()
			return json.MarshalEncode(encoder, line)
		}
		result, err := work(ctx, request, func(step Progress) { _ = send(jobLine[Out]{Progress: &step}) })
		if err == nil {
			return send(jobLine[Out]{Result: &result})
		}
		problem, known := errors.AsType[*Problem](err)
		if !known {
			problem = &Problem{Code: ProblemFailed, Message: err.Error()}
		}
		return send(jobLine[Out]{Problem: problem})
	}}
}

// Read is the caller's side: it follows a job's output to its answer.
func (j Job[In, Out]) Read(output io.Reader, progress func(Progress)) (Out, error) {
	var none Out
	decoder := jsontext.NewDecoder(output)
	for {
		var line jobLine[Out]
		switch err := json.UnmarshalDecode(decoder, &line); {
		case err != nil:
			return none, fmt.Errorf("the bridge's %s job ended with no answer: %w", j.Name, err)
		case line.Problem != nil:
			return none, line.Problem
		case line.Result != nil:
			return *line.Result, nil
		case line.Progress != nil && progress != nil:
			progress(*line.Progress)
		}
	}
}

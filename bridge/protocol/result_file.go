package protocol

// MaxFileTextBytes is the limit of a file that ReadResultFile gives.
const MaxFileTextBytes = 2 << 20

// ReadResultFile gives a text file as a result has it. It reads the result's
// bundle alone, which holds every changed file whole, so it needs no repository.
var ReadResultFile = Job[ResultFile, []byte]{"read-result-file"}

// ResultFile names a file that a result added or changed.
type ResultFile struct {
	Result Layer  `json:"result"`
	Path   string `json:"path"`
}

// The codes with which ReadResultFile refuses a file for what it is.
const (
	ProblemNotText  = "not_text"
	ProblemTooLarge = "too_large"
)

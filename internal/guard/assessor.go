package guard

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/providers/transport"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/policies/secrets"
)

//go:embed assessor.txt
var instructions string

const maxReasonBytes = 300

// AssessorOptions name a model behind an OpenAI-compatible endpoint.
type AssessorOptions struct {
	URL     string // up to, and without, /chat/completions
	Model   string
	Token   string // may be empty
	Timeout time.Duration
}

// Assessor asks a model for its opinion of a call.
type Assessor struct {
	url, model, token string
	client            *http.Client
}

// NewAssessor returns an Assessor. It calls nothing.
func NewAssessor(o AssessorOptions) (*Assessor, error) {
	base, err := transport.BaseURL(o.URL)
	if err = cmp.Or(err, transport.CheckToken("token_env", o.Token)); err != nil {
		return nil, err
	}
	return &Assessor{base + "/chat/completions", o.Model, o.Token, transport.NewClient(o.Timeout, o.Token)}, nil
}

func (a *Assessor) ask(ctx context.Context, q question) (policies.Opinion, error) {
	answer, err := a.complete(ctx, q)
	if err != nil {
		return policies.Opinion{}, err
	}
	return a.parse(answer)
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// complete sends only the fields that every compatible server takes.
func (a *Assessor) complete(ctx context.Context, q question) (string, error) {
	data, err := json.Marshal(q) // which escapes < and >, so the data cannot close its own tag
	if err != nil {
		return "", err
	}
	body, err := json.Marshal(map[string]any{
		"model": a.model, "messages": []message{{"system", instructions}, {"user", "<call>\n" + string(data) + "\n</call>"}},
	})
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.url, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	if a.token != "" {
		request.Header.Set("Authorization", "Bearer "+a.token)
	}
	response, err := a.client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", providers.Answered(response.StatusCode, "", nil)
	}
	var completion struct{ Choices []struct{ Message message } }
	if err := json.NewDecoder(response.Body).Decode(&completion); err != nil || len(completion.Choices) != 1 {
		return "", providers.Nonsense("completion", cmp.Or(err, errors.New("it must hold one choice")))
	}
	return completion.Choices[0].Message.Content, nil
}

// parse takes one JSON object, in a code fence or not. It does not search prose
// for one, since the model may be quoting the call.
func (a *Assessor) parse(answer string) (policies.Opinion, error) {
	var said struct {
		Score  *float64
		Reason string
	}
	answer = strings.TrimPrefix(strings.Trim(strings.TrimSpace(answer), "`"), "json")
	if err := json.Unmarshal([]byte(answer), &said); err != nil {
		return policies.Opinion{}, providers.Nonsense("opinion", err)
	}
	if said.Score == nil || *said.Score < 0 || *said.Score > policies.MaxScore || strings.TrimSpace(said.Reason) == "" {
		return policies.Opinion{}, providers.Nonsense("opinion", errors.New("it needs a score in range and a reason"))
	}
	return policies.Opinion{Given: true, Score: int(math.Ceil(*said.Score)), Reason: secrets.Excerpt(said.Reason, maxReasonBytes, a.token)}, nil
}

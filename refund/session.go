package refund

import "time"

// NewSession is what a host application opens a session with.
type NewSession struct {
	CustomerID  string `json:"customer_id"`
	Stage       Stage  `json:"stage" enum:"consult,request"`
	RequestedBy string `json:"requested_by,omitempty" doc:"The staff member using the agent, who cannot approve its requests."`
	MaxCalls    *int   `json:"max_calls,omitempty" doc:"Calls that the token may make; 100 by default. Reading a request's status is free."`
	MaxRequests *int   `json:"max_requests,omitempty" doc:"Requests that the token may make; 5 by default."`
	TTL         string `json:"ttl,omitempty" doc:"How long the token lasts, such as 30m; 1h by default."`
}

// Session is a session as its host application sees it.
type Session struct {
	ID          string    `json:"id"`
	Token       string    `json:"token,omitempty" doc:"For the model. Shown once, when the session is opened."`
	CustomerID  string    `json:"customer_id"`
	Stage       Stage     `json:"stage" enum:"consult,request"`
	State       string    `json:"state" enum:"active,budget_exhausted,session_stopped,session_expired"`
	ExpiresAt   time.Time `json:"expires_at"`
	MaxCalls    int       `json:"max_calls"`
	MaxRequests int       `json:"max_requests"`
	Calls       int       `json:"calls"`
	Requests    int       `json:"requests"`
}

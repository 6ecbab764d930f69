package model

// A Handle is what blr.Posterior embeds. It has no exported field or method, so it
// adds nothing to the API, and yet both doors can reach the state behind it.
type Handle struct {
	_     [0]func() // blr.Posterior is not comparable
	state *Posterior
}

func (h Handle) unwrap() *Posterior     { return h.state }
func (h *Handle) wrap(state *Posterior) { h.state = state }

// Unwrap returns the state of a value that embeds a [Handle], or nil if it was never fitted.
func Unwrap[H interface{ unwrap() *Posterior }](h H) *Posterior { return h.unwrap() }

// Wrap returns a new H that embeds a [Handle] on state.
func Wrap[H any, P interface {
	*H
	wrap(*Posterior)
}](state *Posterior) *H {
	h := new(H)
	P(h).wrap(state)
	return h
}

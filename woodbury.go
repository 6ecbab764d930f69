package blr

// The Woodbury identities trade the D×D matrix A = ZᵀZ + λS⁻¹ for the N×N
// matrix B = ZSZᵀ + λI, where Z is the weighted and centred rows:
//
//	A⁻¹Zᵀ = SZᵀB⁻¹                 Draw, and the mean in dual_solve.go
//	λA⁻¹  = S − SZᵀB⁻¹ZS           Variances
//
// The second cancels near a training row, and can go negative. With a = B⁻¹ZSx
// and S = LLᵀ it is a sum of squares instead,
//
//	xᵀA⁻¹x = ‖Lᵀ(x − Zᵀa)‖²/λ + ‖a‖²      Root
//
// and since a minimises that sum, an error in a counts only by its square.
//
// Flat columns Z_f stay out of B. Their part of x − Zᵀa is measured by their own
// precision, λZ_fᵀB⁻¹Z_f, as in generalised least squares.
//
// Draw, Variances and Root are in internal/form/dual_inverse.go.

import "strconv"

// Form is one of the two ways to compute the same posterior.
type Form int

const (
	// Auto takes the dual form when N < D and λ > 0, and otherwise the primal.
	// Sparse rows may take the primal even then, if it leaves the smaller matrix.
	Auto Form = iota
	// Primal factorises the D×D matrix XᵀX + λI.
	Primal
	// Dual factorises the N×N matrix XXᵀ + λI, by the Woodbury identities. It
	// keeps a copy of the training rows.
	Dual
)

// String returns "auto", "primal" or "dual".
func (f Form) String() string {
	if f < Auto || f > Dual {
		return "Form(" + strconv.Itoa(int(f)) + ")"
	}
	return [...]string{"auto", "primal", "dual"}[f]
}

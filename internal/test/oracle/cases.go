package oracle

import (
	"encoding/json"
	"fmt"
	"os"
)

// A Case is a problem with an answer worked out elsewhere.
type Case struct {
	Name string `json:"name"`
	// Tol is what a float64 fit may miss by, relative to each scale and to a
	// mean's size plus its scale.
	Tol float64 `json:"tol"`
	Problem
	Want Answer `json:"want"`
}

// ReadCases reads a JSON array of cases, such as testdata/cases.json. That file
// leaves ScaleMatrix, JointLatent, PriorVars, EffectiveParams and R2 unset.
func ReadCases(path string) ([]Case, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("oracle: %w", err)
	}
	var cases []Case
	if err := json.Unmarshal(data, &cases); err != nil {
		return nil, fmt.Errorf("oracle: %s: %w", path, err)
	}
	return cases, nil
}

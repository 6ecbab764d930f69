module github.com/blr/blr/internal/test/interop

go 1.24.0

require (
	github.com/james-bowman/sparse v0.0.0-20210729090128-1e6c7dd483e9
	github.com/blr/blr v0.0.0
	gonum.org/v1/gonum v0.17.0
)

require (
	golang.org/x/sys v0.41.0 // indirect
	golang.org/x/tools v0.30.0 // indirect
)

replace github.com/blr/blr => ../../..

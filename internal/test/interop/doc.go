// Package interop tests blr on other libraries' matrices. It is a module of its
// own, so that users of blr never depend on them.
package interop

// Package upgrade holds no code, only the tests that what the last release began
// still works: its open runs, and programs written against its API.
//
// The file RELEASE names that release's commit, for these tests and for
// scripts/apidiff. Change it after each release.
package upgrade

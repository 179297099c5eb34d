// Package deferred holds no code, only the tests of what 500 deferred tools cost in a provider's request.
package deferred

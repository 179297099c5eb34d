// Package realmodels holds no code, only the tests that run the real programs
// against the real llama.cpp and Ollama servers.
//
// The model is a toy: it makes one fixed call and then gives one fixed answer, and
// it takes a token for each byte. What is tested is all that lies around a model:
// the servers' templates, parsers, schema handling and context limits.
package realmodels

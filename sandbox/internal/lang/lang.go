// Package lang says how a program in each language is started.
package lang

// Language is run as Interpreter Flags... Script in the working directory.
type Language struct {
	Name        string
	Interpreter string
	Flags       []string
	// Script holds the code as it was given, so that line numbers are true. It
	// lies among the input files, which Python can then import, and is hidden
	// from a glob over them.
	Script string
}

// All returns every language.
func All() []Language {
	return []Language{
		// Unbuffered, or a kill would lose what was printed so far.
		{Name: "python", Interpreter: "python3", Flags: []string{"-u", "-B"}, Script: ".program.py"},
		{Name: "bash", Interpreter: "bash", Script: ".program.sh"},
		{Name: "sh", Interpreter: "sh", Script: ".program.sh"},
	}
}

// Names returns the name of every language.
func Names() []string {
	var names []string
	for _, l := range All() {
		names = append(names, l.Name)
	}
	return names
}

// Find returns the language with that name.
func Find(name string) (Language, bool) {
	for _, l := range All() {
		if l.Name == name {
			return l, true
		}
	}
	return Language{}, false
}

package guard

import "strings"

const (
	upper     = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	lower     = "abcdefghijklmnopqrstuvwxyz"
	digits    = "0123456789"
	alnum     = upper + lower + digits
	base64Std = alnum + "+/="
	base64URL = alnum + "-_"
)

// shape describes a token: a prefix, then a body of characters from an alphabet.
type shape struct {
	kind     string
	prefixes string // separated by spaces; each has at least three bytes
	alphabet string
	min, max int // of the body; a max of 0 is no limit
	// label means that the prefix is not part of the secret but names it, as in
	// "name = value". It stays in the text.
	label bool
	// plausible, if set, tells a secret from a name that happens to fit.
	plausible func(body string) bool
}

func shapes() []shape {
	return []shape{
		{kind: "AWS key id", prefixes: "AKIA ASIA", alphabet: upper + digits, min: 16, max: 16},
		{kind: "AWS secret key", prefixes: "secret_access_key SECRET_ACCESS_KEY SecretAccessKey secretAccessKey",
			label: true, alphabet: base64Std, min: 40, max: 40},
		{kind: "session token", prefixes: "session_token SESSION_TOKEN SessionToken sessionToken",
			label: true, alphabet: base64Std, min: 100},
		{kind: "Azure key", prefixes: "AccountKey SharedAccessKey", label: true, alphabet: base64Std, min: 43},
		{kind: "Google API key", prefixes: "AIza", alphabet: base64URL, min: 35, max: 35},
		{kind: "Google token", prefixes: "ya29. GOCSPX-", alphabet: base64URL + ".", min: 28},
		{kind: "DigitalOcean token", prefixes: "dop_v1_", alphabet: alnum, min: 64},
		{kind: "GitHub token", prefixes: "ghp_ gho_ ghu_ ghs_ ghr_", alphabet: alnum, min: 30},
		{kind: "GitHub token", prefixes: "github_pat_", alphabet: alnum + "_", min: 40, plausible: looksRandom},
		{kind: "GitLab token", prefixes: "glpat- glrt-", alphabet: base64URL + ".", min: 20},
		{kind: "Slack token", prefixes: "xoxb- xoxp- xoxa- xoxr- xoxs- xapp-", alphabet: base64URL, min: 20, plausible: hasDigit},
		{kind: "Slack webhook", prefixes: "hooks.slack.com/services/", label: true, alphabet: alnum + "/", min: 40},
		{kind: "Stripe key", prefixes: "sk_live_ rk_live_ sk_test_ whsec_", alphabet: alnum, min: 20},
		{kind: "API key", prefixes: "sk- xai- gsk_", alphabet: base64URL, min: 20, plausible: looksRandom},
		{kind: "Hugging Face token", prefixes: "hf_", alphabet: alnum, min: 34},
		{kind: "npm token", prefixes: "npm_", alphabet: alnum, min: 36},
		{kind: "PyPI token", prefixes: "pypi-AgE", alphabet: base64URL, min: 50},
		{kind: "Docker token", prefixes: "dckr_pat_", alphabet: base64URL, min: 27},
		{kind: "SendGrid key", prefixes: "SG.", alphabet: base64URL + ".", min: 66, max: 66, plausible: looksRandom},
		{kind: "Vault token", prefixes: "hvs.", alphabet: base64URL, min: 24, plausible: hasDigit},
		{kind: "private key", prefixes: "AGE-SECRET-KEY-1", alphabet: upper + digits, min: 58},
		{kind: "JSON web token", prefixes: "eyJ", alphabet: base64URL + ".", min: 30, plausible: isJWT},
		{kind: "bearer token", prefixes: "Bearer", label: true, alphabet: base64URL + "+/=.~", min: 24, plausible: looksRandom},
	}
}

// looksRandom is false for words joined by hyphens or underscores.
func looksRandom(body string) bool {
	if len(body) >= 32 && hasDigit(body) && strings.ContainsAny(body, upper) && strings.ContainsAny(body, lower) {
		return true
	}
	for word := range strings.FieldsFuncSeq(body, func(r rune) bool { return !isAlnum(byte(r)) }) {
		if len(word) >= 32 || len(word) >= 20 && hasDigit(word) {
			return true
		}
	}
	return false
}

func hasDigit(s string) bool { return strings.ContainsAny(s, digits) }

func isJWT(body string) bool {
	return strings.Contains(body, ".eyJ") && strings.Count(body, ".") >= 2
}

func isAlnum(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9'
}

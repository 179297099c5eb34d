package toolschema

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxWork bounds the bytes that are read while one schema is rewritten. A few
// references that each name the next one twice would otherwise never finish.
const maxWork = 16 << 20

var (
	plainName = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
	// intoBranch matches a reference whose target is gone from a flat root.
	intoBranch    = regexp.MustCompile(`^#/(allOf|oneOf|anyOf)/`)
	pointerEscape = strings.NewReplacer("~1", "/", "~0", "~")
)

// rewriter puts one schema into a form.
type rewriter struct {
	Form
	document gjson.Result
	// following holds the references that are being expanded, to stop at a cycle.
	following map[string]bool
	budget    int
}

func (r *rewriter) spend(bytes int) bool {
	r.budget -= bytes + 64 // Even an empty schema takes time.
	return r.budget >= 0
}

// lookUp returns what a reference within the document points to, if anything.
func (r *rewriter) lookUp(ref string) gjson.Result {
	pointer, err := url.PathUnescape(ref)
	steps := strings.Split(pointer, "/")
	if err != nil || steps[0] != "#" || !r.spend(len(r.document.Raw)/16) {
		return gjson.Result{}
	}
	target := r.document
	for _, step := range steps[1:] {
		target = target.Get(gjson.Escape(pointerEscape.Replace(step)))
	}
	return target
}

// follow visits the target of a reference, unless that would close a cycle.
func (r *rewriter) follow(ref string, visit func(target gjson.Result)) {
	if target := r.lookUp(ref); target.Exists() && !r.following[ref] {
		r.following[ref] = true
		visit(target)
		delete(r.following, ref)
	}
}

// subschema rewrites a schema, or each one in a list.
func (r *rewriter) subschema(schema gjson.Result) string {
	switch {
	case !r.spend(len(schema.Raw)):
		return "{}"
	case schema.IsObject():
		return r.rewrite(parseObject(schema)).String()
	case schema.IsArray():
		var each []string
		for _, item := range schema.Array() {
			each = append(each, r.subschema(item))
		}
		return list(each)
	case r.Explicit:
		return "{}"
	}
	return schema.Raw
}

func (r *rewriter) rewrite(schema *object) *object {
	for _, key := range schema.keys {
		switch value := schema.get(key); key {
		case "properties", "patternProperties", "$defs", "definitions":
			schema.set(key, r.members(value).String())
		case "items", "prefixItems", "allOf", "oneOf", "anyOf":
			schema.set(key, r.subschema(value))
		case "additionalProperties": // Every service takes a boolean here.
			if value.IsObject() {
				schema.set(key, r.subschema(value))
			}
		}
	}
	if ref := schema.get("$ref").Str; ref != "" && (r.Basic || intoBranch.MatchString(ref)) {
		schema.take("$ref")
		r.follow(ref, func(target gjson.Result) { schema.fill(parseObject(gjson.Parse(r.subschema(target)))) })
	}
	if r.Explicit && !schema.has("items") && strings.Contains(schema.values["type"], `"array"`) {
		schema.set("items", "{}")
	}
	if r.PlainNames {
		moveOddNames(schema)
	}
	if r.SingleType && schema.get("type").IsArray() {
		splitTypes(schema)
	}
	if r.Basic && schema.has("oneOf") {
		schema.set("anyOf", schema.take("oneOf").Raw)
	}
	if r.Basic && schema.has("const") {
		schema.set("enum", "["+schema.take("const").Raw+"]")
	}
	return schema
}

// members rewrites an object whose values are schemas.
func (r *rewriter) members(value gjson.Result) *object {
	given, members := parseObject(value), newObject()
	for _, name := range given.keys {
		// A property whose schema is false must not be offered as one that takes anything.
		if member := given.get(name); member.Type != gjson.False || !r.Explicit {
			members.set(name, r.subschema(member))
		}
	}
	return members
}

// moveOddNames declares each oddly named property by a pattern that matches it
// alone. That means the same, so the model's calls need no translation.
func moveOddNames(schema *object) {
	properties, plain := parseObject(schema.get("properties")), newObject()
	patterns := parseObject(schema.get("patternProperties"))
	for _, name := range properties.keys {
		if plainName.MatchString(name) {
			plain.set(name, properties.values[name])
		} else {
			patterns.set("^"+regexp.QuoteMeta(name)+"$", properties.values[name])
		}
	}
	if len(plain.keys) < len(properties.keys) {
		schema.set("properties", plain.String())
		schema.set("patternProperties", patterns.String())
	}
}

// splitTypes writes a list of types as OpenAPI does: null as nullable, and
// several types as alternatives.
func splitTypes(schema *object) {
	listed := schema.take("type").Array()
	types := slices.DeleteFunc(slices.Clone(listed), func(name gjson.Result) bool { return name.Str == "null" })
	if len(types) < len(listed) {
		schema.set("nullable", "true")
	}
	if len(types) == 1 {
		schema.set("type", types[0].Raw)
		return
	}
	var alternatives []string
	for _, name := range types {
		alternative := newObject()
		alternative.set("type", name.Raw)
		for _, key := range map[string][]string{"array": {"items"}, "object": {"properties", "required"}}[name.Str] {
			if schema.has(key) {
				alternative.set(key, schema.take(key).Raw)
			}
		}
		alternatives = append(alternatives, alternative.String())
	}
	if len(alternatives) > 0 && !schema.has("anyOf") {
		schema.set("anyOf", list(alternatives))
	}
}

package toolschema

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Rules that are longer than this are not repeated in the description.
const maxDescribedBytes = 4 << 10

// refusedAtRoot are the keywords that Anthropic or OpenAI refuse at the root.
var refusedAtRoot = []string{"allOf", "oneOf", "anyOf", "enum", "const", "not"}

// flatRoot returns the root with the properties of all its branches, and
// without the refused keywords. The model reads those in the description.
func (r *rewriter) flatRoot() *object {
	root := parseObject(r.document)
	if !root.has("$ref") && !slices.ContainsFunc(refusedAtRoot, root.has) {
		return root
	}
	all := r.fieldsOf(r.document)
	// The branches may sit behind a reference at the root.
	if ref := root.take("$ref"); ref.Exists() {
		root.fill(parseObject(r.lookUp(ref.Str)))
		root.take("$ref")
	}
	rules := newObject()
	for _, keyword := range refusedAtRoot {
		if value := root.take(keyword); value.Exists() {
			rules.set(keyword, value.Raw)
		}
	}
	if text := rules.String(); len(rules.keys) > 0 && len(text) <= maxDescribedBytes {
		root.set("description", quote(strings.TrimSpace(root.get("description").Str+" The arguments must also match: "+text)))
	}
	root.set("properties", all.properties.String())
	if len(all.required) > 0 {
		slices.Sort(all.required)
		root.set("required", list(slices.Compact(all.required)))
	}
	return root
}

// fields are the properties that an object may have, and the quoted names of
// those that it must have.
type fields struct {
	properties *object
	required   []string
}

// fieldsOf gathers the fields of a schema and of its branches.
func (r *rewriter) fieldsOf(schema gjson.Result) fields {
	all := fields{properties: parseObject(schema.Get("properties"))}
	if !r.spend(len(schema.Raw)) {
		return all
	}
	for _, name := range schema.Get("required").Array() {
		all.required = append(all.required, name.Raw)
	}
	r.follow(schema.Get("$ref").Str, func(target gjson.Result) { all.add(r.fieldsOf(target)) })
	for _, branch := range schema.Get("allOf").Array() {
		all.add(r.fieldsOf(branch))
	}
	all.add(r.fieldsOfAny(schema.Get("oneOf").Array()))
	all.add(r.fieldsOfAny(schema.Get("anyOf").Array()))
	return all
}

// add takes in the fields of a schema that must hold as well.
func (f *fields) add(other fields) {
	for _, name := range other.properties.keys {
		if !f.properties.has(name) {
			f.properties.set(name, other.properties.values[name])
		} else if own := f.properties.get(name); own.IsObject() {
			merged := parseObject(own)
			merged.fill(parseObject(other.properties.get(name)))
			f.properties.set(name, merged.String())
		}
	}
	f.required = append(f.required, other.required...)
}

// fieldsOfAny gathers the fields of alternatives. A property may take the shape
// that it has in any of them, and is required only if all of them require it.
func (r *rewriter) fieldsOfAny(branches []gjson.Result) fields {
	all := fields{properties: newObject()}
	shapes := map[string][]string{}
	for i, branch := range slices.DeleteFunc(branches, func(b gjson.Result) bool { return !mayBeObject(b) }) {
		own := r.fieldsOf(branch)
		if i == 0 {
			all.required = own.required
		} else {
			all.required = slices.DeleteFunc(all.required, func(name string) bool { return !slices.Contains(own.required, name) })
		}
		all.properties.fill(own.properties)
		for name, shape := range own.properties.values {
			if !slices.Contains(shapes[name], shape) {
				shapes[name] = append(shapes[name], shape)
			}
		}
	}
	for name, alternatives := range shapes {
		if len(alternatives) > 1 {
			all.properties.set(name, `{"anyOf":`+list(alternatives)+`}`)
		}
	}
	return all
}

package pdf

import (
	"cmp"
	"slices"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"

	"github.com/toolloop/toolloop/document/internal/markdown"
)

const (
	maxAnnotations     = 5000 // on one page
	maxAnnotationBytes = 4 << 20
)

// annotations returns a page's form fields, comments and link targets.
//
// It does without PDFium's form environment, which the Go binding keeps in one
// table for all instances. So it cannot look up a value that a field inherits,
// and makes what such a field shows part of the page's text instead.
func (f *file) annotations(ref requests.Page) ([]string, error) {
	count, err := f.FPDFPage_GetAnnotCount(&requests.FPDFPage_GetAnnotCount{Page: ref})
	if err != nil {
		return nil, err
	}
	var found []string
	var flatten, blank bool
	for i, size := 0, 0; i < count.Count; i++ {
		if i == maxAnnotations || size > maxAnnotationBytes {
			found = append(found, markdown.Mark("%d more annotations on this page are left out", count.Count-i))
			break
		}
		opened, err := f.FPDFPage_GetAnnot(&requests.FPDFPage_GetAnnot{Page: ref, Index: i})
		if err != nil {
			continue // The array may hold something other than an annotation.
		}
		a := annotation{f, opened.Annotation}
		text, drawn := a.describe()
		if text = markdown.Text(text); text != "" && !slices.Contains(found, text) {
			found = append(found, text)
			size += len(text)
		}
		flatten, blank = flatten || drawn, blank || drawn && a.isUndrawnKid()
		if _, err := f.FPDFPage_CloseAnnot(&requests.FPDFPage_CloseAnnot{Annotation: opened.Annotation}); err != nil {
			return nil, err
		}
	}
	if blank { // Rendering makes PDFium draw the fields that the file leaves to the viewer.
		rendered, err := f.RenderPageInPixels(&requests.RenderPageInPixels{Page: ref, Width: 16, Height: 16, RenderFlags: enums.FPDF_RENDER_FLAG_ANNOT})
		if err == nil {
			rendered.Cleanup()
		}
	}
	if flatten {
		_, err = f.FPDFPage_Flatten(&requests.FPDFPage_Flatten{Page: ref, Usage: requests.FPDFPage_FlattenUsageNormalDisplay})
	}
	return found, err
}

type annotation struct {
	*file
	ref references.FPDF_ANNOTATION
}

// describe also reports whether the annotation draws text that it does not return.
func (a annotation) describe() (text string, drawn bool) {
	kind, err := a.FPDFAnnot_GetSubtype(&requests.FPDFAnnot_GetSubtype{Annotation: a.ref})
	if err != nil {
		return "", false
	}
	switch kind.Subtype {
	case enums.FPDF_ANNOT_SUBTYPE_WIDGET:
		return a.field()
	case enums.FPDF_ANNOT_SUBTYPE_LINK:
		return a.link(), false
	case enums.FPDF_ANNOT_SUBTYPE_POPUP: // repeats its parent
		return "", false
	case enums.FPDF_ANNOT_SUBTYPE_STAMP, enums.FPDF_ANNOT_SUBTYPE_WATERMARK:
		drawn = true
	}
	contents, author := a.value("Contents"), a.value("T")
	switch {
	case contents == "":
		return "", drawn || kind.Subtype == enums.FPDF_ANNOT_SUBTYPE_FREETEXT
	case author == "":
		return "Comment: " + contents, drawn
	}
	return "Comment by " + author + ": " + contents, drawn
}

func (a annotation) field() (text string, drawn bool) {
	name, state := cmp.Or(a.value("TU"), a.value("T")), a.value("AS")
	switch value := a.value("V"); {
	case state == "Off" && name != "":
		return "Field " + name + ": [ ]", false
	case state != "" && state != "Off":
		return "Field " + cmp.Or(name, "option") + ": [x] " + state, false
	case name != "" && value != "":
		return "Field " + name + ": " + value, false
	}
	return "", state == ""
}

func (a annotation) link() string {
	link, err := a.FPDFAnnot_GetLink(&requests.FPDFAnnot_GetLink{Annotation: a.ref})
	if err != nil {
		return ""
	}
	action, err := a.FPDFLink_GetAction(&requests.FPDFLink_GetAction{Link: link.Link})
	if err != nil || action.Action == nil {
		return ""
	}
	uri, err := a.FPDFAction_GetURIPath(&requests.FPDFAction_GetURIPath{Document: a.file.ref, Action: *action.Action})
	if err != nil || uri.URIPath == nil || *uri.URIPath == "" {
		return ""
	}
	return "Link: " + *uri.URIPath
}

// isUndrawnKid reports whether a field's value may be its parent's, and has no appearance.
func (a annotation) isUndrawnKid() bool { return a.has("Parent") && a.value("T") == "" && !a.has("AP") }

func (a annotation) has(key string) bool {
	found, err := a.FPDFAnnot_HasKey(&requests.FPDFAnnot_HasKey{Annotation: a.ref, Key: key})
	return err == nil && found.HasKey
}

// value returns an entry of the annotation's dictionary, if it has one.
func (a annotation) value(key string) string {
	value, err := a.FPDFAnnot_GetStringValue(&requests.FPDFAnnot_GetStringValue{Annotation: a.ref, Key: key})
	if err != nil {
		return ""
	}
	return value.Value
}

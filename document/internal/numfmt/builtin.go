package numfmt

import "sync"

const isoDate = "yyyy-mm-dd"

var builtIn = sync.OnceValue(func() map[int]Format {
	// The currency of 5 to 8, 42 and 44 is the viewer's, so it is left out.
	codes := map[string][]int{
		"0": {1, 59}, "0.00": {2, 60}, "#,##0": {3, 61}, "#,##0.00": {4, 62},
		"0%": {9, 67}, "0.00%": {10, 68}, "0.00E+00": {11}, "##0.0E+0": {48},
		"# ?/?": {12, 69}, "# ??/??": {13, 70},
		"#,##0;(#,##0)": {5, 6, 37, 38}, "#,##0.00;(#,##0.00)": {7, 8, 39, 40},
		`#,##0;(#,##0);"-"`: {41, 42}, `#,##0.00;(#,##0.00);"-"`: {43, 44},
		isoDate:    {14, 27, 28, 29, 30, 31, 36, 50, 51, 52, 53, 54, 57, 58, 71, 72, 73, 74, 81},
		"d-mmm-yy": {15}, "d-mmm": {16}, "mmm-yy": {17},
		"h:mm AM/PM": {18}, "h:mm:ss AM/PM": {19}, "h:mm": {20, 32, 75}, "h:mm:ss": {21, 33, 76},
		isoDate + " hh:mm": {22, 34, 35, 55, 56, 77},
		"mm:ss":            {45, 78}, "[h]:mm:ss": {46, 79}, "mm:ss.0": {47, 80},
	}
	formats := map[int]Format{}
	for code, ids := range codes {
		for _, id := range ids {
			formats[id] = Parse(code)
		}
	}
	return formats
})

// BuiltIn returns a format that files refer to by number alone. An unknown one is General.
func BuiltIn(id int) Format { return builtIn()[id] }

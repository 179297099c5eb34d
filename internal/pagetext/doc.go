// Package pagetext turns a downloaded page into text for a model: it decodes
// the character set and reduces HTML to compact Markdown, in time and memory that
// are linear in the page's size. Other text changes only in its encoding.
//
// # Encoding
//
// The encoding comes from a byte order mark, then the header, then a <meta> tag
// or an XML declaration. With none, the body is UTF-8 if it fits and Windows-1252
// if not. Valid UTF-8 that is labelled Latin-1 is read as UTF-8.
//
// # Markdown
//
// Headings, lists, quotes, tables, code and struck-out text are kept; bold and
// italics are not. MathML gives its TeX source if it has one. Links are made
// absolute and lose their credentials. One that is not http, https or mailto, or
// leads to a fragment of the same page, keeps only its text. The page's own words
// are escaped where Markdown would read them as markup.
//
// Scripts are not run. The content of <noscript> is read, and so are the parts
// that React's server rendering streams late. A page with no text gives its
// <meta> description.
//
// # What is dropped
//
// Scripts, styles, SVG, iframes, media, <select> and <textarea> always go, as do
// control and invisible characters, and what the hidden attribute or an inline
// style hides. So does what aria-hidden or a class such as sr-only marks, unless
// it is part of a sentence. Style sheets are not applied, so this is no defence
// against prompt injection.
//
// Unless [Options.Full] is set, furniture goes too: menus, footers, sidebars,
// dialogs, forms, the alternative text of images outside tables, and the teasers,
// author's box and comments under an article. Tags, names and headings only give
// hints, which are weighed against the prose that an element holds. No name
// removes part of running text, a step that would take most of the page is
// undone, and there is no rule for any one site.
//
// # Limits
//
//   - Past 512 nested elements or 500,000 nodes, text and line breaks are kept,
//     but structure and links are not, and classes hide nothing.
//   - Lists and quotes are indented by at most 16 columns.
//   - A link keeps only its text past 2,048 bytes, or once all links have taken
//     256 KiB plus twice the page's size.
//   - A cell spans at most 64 columns, and a table gets at most 4 cells of
//     padding for each real one. Past that, a row's later cells move left.
//   - The title is cut at 500 bytes. The text is cut at 32 MiB, and says so.
package pagetext

package picture

import (
	"bytes"
	"encoding/binary"
)

// layout is what a file's headers say and image.DecodeConfig does not return.
type layout struct {
	exif     []byte
	copies   int64 // of the pixels, that the decoder holds at once
	scans    int
	animated bool // in a way that the decoder cannot read
}

// layouts has a reader for each format. It is given a file whose first header is sound.
var layouts = map[string]func(data []byte) layout{
	"jpeg": jpegLayout,
	"png":  pngLayout,
	"webp": webpLayout,
	"gif":  func([]byte) layout { return layout{copies: 2} }, // it may be interlaced
}

var exifPrefix = []byte("Exif\x00\x00")

func jpegLayout(data []byte) layout {
	const progressive, firstRestart, imageStart, imageEnd, scan, app1 = 0xc2, 0xd0, 0xd8, 0xd9, 0xda, 0xe1
	l := layout{copies: 1}
	for {
		_, data, _ = bytes.Cut(data, []byte{0xff})
		if len(data) < 3 || data[0] == imageEnd {
			return l
		}
		marker := data[0]
		if marker == 0 || marker == 0xff || firstRestart <= marker && marker <= imageStart {
			continue // these have no segment
		}
		end := min(1+max(2, int(binary.BigEndian.Uint16(data[1:]))), len(data))
		switch segment := data[3:end]; {
		case marker == progressive:
			l.copies = 5 // it keeps a 32-bit coefficient for each sample
		case marker == scan:
			l.scans++
		case marker == app1 && l.exif == nil && bytes.HasPrefix(segment, exifPrefix):
			l.exif = segment
		}
		data = data[end:]
	}
}

func webpLayout(data []byte) layout {
	const header = 12
	l := layout{copies: 2} // for transparency, or a palette
	// A chunk is a name, a length and the content, padded to an even length.
	for data = data[header:]; len(data) >= 8; {
		size := int64(binary.LittleEndian.Uint32(data[4:]))
		if size > int64(len(data)-8) {
			break
		}
		switch string(data[:4]) {
		case "EXIF":
			l.exif = data[8 : 8+size]
		case "ANIM":
			l.animated = true
		}
		data = data[min(8+size+size%2, int64(len(data))):]
	}
	return l
}

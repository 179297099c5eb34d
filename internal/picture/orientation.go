package picture

import (
	"bytes"
	"encoding/binary"
	"image"

	"golang.org/x/image/math/f64"
)

// orientation is how to make an image upright: first swap its axes, then mirror it.
type orientation struct{ swap, mirrorX, mirrorY bool }

var upright orientation

// exifOrientations is indexed by the value of EXIF's Orientation tag.
var exifOrientations = map[uint16]orientation{
	2: {mirrorX: true},
	3: {mirrorX: true, mirrorY: true},
	4: {mirrorY: true},
	5: {swap: true},
	6: {swap: true, mirrorX: true},
	7: {swap: true, mirrorX: true, mirrorY: true},
	8: {swap: true, mirrorY: true},
}

// exifOrientation takes damaged metadata for none, as image viewers do.
func exifOrientation(exif []byte) orientation {
	const tag, entrySize = 0x0112, 12
	tiff := bytes.TrimPrefix(exif, exifPrefix)
	if len(tiff) < 8 {
		return upright
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := tiff[min(int64(order.Uint32(tiff[4:])), int64(len(tiff)-2)):]
	entries := directory[2:]
	for range min(int(order.Uint16(directory)), len(entries)/entrySize) {
		if order.Uint16(entries) == tag {
			return exifOrientations[order.Uint16(entries[8:])]
		}
		entries = entries[entrySize:]
	}
	return upright
}

func (o orientation) size(width, height int) (int, int) {
	if o.swap {
		return height, width
	}
	return width, height
}

// matrix maps src onto an upright rectangle of the given size.
func (o orientation) matrix(src image.Rectangle, size image.Point) f64.Aff3 {
	width, height := o.size(src.Dx(), src.Dy())
	left, top := o.size(src.Min.X, src.Min.Y)
	scaleX, shiftX := axis(left, width, size.X, o.mirrorX)
	scaleY, shiftY := axis(top, height, size.Y, o.mirrorY)
	if o.swap {
		return f64.Aff3{0, scaleX, shiftX, scaleY, 0, shiftY}
	}
	return f64.Aff3{scaleX, 0, shiftX, 0, scaleY, shiftY}
}

// axis maps the range from start to start+length onto the range from 0 to size.
func axis(start, length, size int, mirror bool) (scale, shift float64) {
	scale = float64(size) / float64(length)
	if mirror {
		return -scale, scale * float64(start+length)
	}
	return scale, -scale * float64(start)
}

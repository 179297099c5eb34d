package modelmock

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/toolloop/toolloop/llm"
)

// decodeImage checks, as the services do, that an image is what it claims to be.
func decodeImage(mediaType, encoded string) (llm.Image, error) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || !strings.HasPrefix(mediaType, "image/") || http.DetectContentType(data) != mediaType {
		return llm.Image{}, fmt.Errorf("the image is not valid base64 of type %q", mediaType)
	}
	return llm.Image{MediaType: mediaType, Data: data}, nil
}

func decodeDataURL(url string) (llm.Image, error) {
	mediaType, encoded, _ := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,")
	return decodeImage(mediaType, encoded)
}

// content is a string or a list of parts, in either of OpenAI's formats.
type content struct {
	text   string
	images []llm.Image
}

// decodeContent takes the format's names for a text part and an image part.
func decodeContent(data json.RawMessage, textType, imageType string) (c content, err error) {
	if len(data) == 0 || json.Unmarshal(data, &c.text) == nil {
		return c, nil
	}
	var parts []struct {
		Type, Text, Detail string
		Image              json.RawMessage `json:"image_url"`
	}
	if err := decodeStrictly(data, &parts); err != nil {
		return c, err
	}
	for _, part := range parts {
		var wrapped struct{ URL string }
		switch part.Type {
		case textType:
			c.text += part.Text
			continue
		case imageType:
			if imageType == "image_url" {
				err = decodeStrictly(part.Image, &wrapped)
			} else {
				err = json.Unmarshal(part.Image, &wrapped.URL)
			}
		default:
			return c, fmt.Errorf("a part cannot have the type %q", part.Type)
		}
		image, invalid := decodeDataURL(wrapped.URL)
		if err := cmp.Or(err, invalid); err != nil {
			return c, err
		}
		c.images = append(c.images, image)
	}
	return c, nil
}
